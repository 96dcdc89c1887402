"""Generation and scoring by absa-bench and its peers. `setup` has the options."""

import time

import absa_bench
from workloads import WARM_UP


def timed(answer, work, warm_up):
    answer(warm_up)
    started = time.perf_counter()
    answers = answer(work)
    return time.perf_counter() - started, answers


def our_engine(setup, dtype=None, **options):
    """A function from requests to their replies."""
    from absa_bench_plugins.llms.local.options import LocalLLM

    llm = LocalLLM(
        model=setup.model,
        dtype=dtype or setup.dtype,
        device=setup.device,
        max_tokens=setup.max_tokens,
        **options,
    )
    engine = llm.load()

    def answer(requests):
        replies = dict(engine.generate(list(dict.fromkeys(requests))))
        return [replies[request] for request in requests]

    return answer


def first_lines(answer, prompts):
    return [reply.text for reply in answer([absa_bench.Request(prompt, ("\n",)) for prompt in prompts])]


def logprobs(answer, pairs):
    return [
        reply.logprob
        for reply in answer([absa_bench.Request(prompt, target=target) for prompt, target in pairs])
    ]


def ours_generate(setup, prompts):
    answer = our_engine(setup)
    return timed(lambda work: first_lines(answer, work), prompts, WARM_UP)


def ours_score(setup, pairs):
    answer = our_engine(setup)
    return timed(lambda work: logprobs(answer, work), pairs, [(prompt, "[]") for prompt in WARM_UP])


def _lm_eval(setup, batch_size, method):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    call = getattr(HFLM(setup.model, dtype=setup.dtype, device=setup.device, batch_size=batch_size), method)
    return lambda work: call(
        [Instance(method, {}, each, n) for n, each in enumerate(work)], disable_tqdm=True
    )


def lm_eval_generate(batch_size, setup, prompts):
    generate = _lm_eval(setup, batch_size, "generate_until")
    settings = {"until": ["\n"], "max_gen_toks": setup.max_tokens, "do_sample": False}
    return timed(lambda work: generate([(prompt, settings) for prompt in work]), prompts, WARM_UP)


def lm_eval_score(batch_size, setup, pairs):
    score = _lm_eval(setup, batch_size, "loglikelihood")
    return timed(
        lambda work: [logprob for logprob, _ in score(work)], pairs, [(prompt, "[]") for prompt in WARM_UP]
    )


def gguf_file():
    return absa_bench.cache_folder() / "model.gguf"


def openvino_generate(setup, prompts):
    import openvino_genai as genai

    scheduler = genai.SchedulerConfig()
    scheduler.enable_prefix_caching = True
    scheduler.max_num_batched_tokens = setup.openvino_tokens
    scheduler.cache_size = 4
    short_name = {"bfloat16": "bf16", "float32": "f32"}[setup.dtype]
    precision = dict.fromkeys(["INFERENCE_PRECISION_HINT", "KV_CACHE_PRECISION"], short_name)
    pipeline = genai.ContinuousBatchingPipeline(str(gguf_file()), scheduler, "CPU", precision)
    settings = genai.GenerationConfig(
        max_new_tokens=setup.max_tokens,
        stop_strings={"\n"},
        include_stop_str_in_output=True,
        apply_chat_template=False,
    )

    def generate(work):
        ordered = sorted(work)
        texts = dict(zip(ordered, pipeline.generate(ordered, [settings] * len(ordered)), strict=True))
        return [texts[prompt].m_generation_ids[0].partition("\n")[0] for prompt in work]

    return timed(generate, prompts, WARM_UP)
