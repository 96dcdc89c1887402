"""Ask the local backend, and ask transformers the same one prompt at a time."""

from transformers import AutoModelForCausalLM, AutoTokenizer

from absa_bench import Request
from absa_bench_plugins.llms.local.options import LocalLLM

PROMPTS = [
    f"Review: the {'very ' * n}good {word}\nLabel:" for n in range(4) for word in ("room", "soup was hot")
]


def replies(llm, prompts=PROMPTS, stop=(), seed=0, **options):
    requests = [Request(prompt, stop, seed) for prompt in prompts]
    found = dict(LocalLLM(**(llm | options)).load().generate(requests))
    return [found[request] for request in requests]


def texts(*arguments, **options):
    return [reply.text for reply in replies(*arguments, **options)]


def greedy_tokens(folder, prompt, count=12):
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder)
    inputs = tokenizer(prompt, return_tensors="pt")
    return model.generate(**inputs, max_new_tokens=count, do_sample=False)[
        0, inputs.input_ids.shape[1] :
    ].tolist()
