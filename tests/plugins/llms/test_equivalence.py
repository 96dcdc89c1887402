"""Speed may not change answers. Each test runs on every device that the machine has."""

from random import Random
from threading import get_ident

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from absa_bench import Request, cache_info
from absa_bench_plugins.llms.local.options import LocalLLM
from support import SMOL, cli, column, icl_spec, run, save
from support.local import PROMPTS, greedy_tokens, replies, texts
from support.models import save_causal_lm

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available(), *["mps"] * torch.backends.mps.is_available()]
# Prompts that share prefixes, contain one another, and span several blocks of queries.
NESTED = [*PROMPTS, *(f"{PROMPTS[0]} fine\n" * count + PROMPTS[n] for count in (1, 9) for n in (0, 3))]
MANY = [f"{first} bad\n{second}" for first in PROMPTS for second in PROMPTS]
PAIRS = [
    (prompt, target) for prompt in NESTED[::2] for target in ("[[room, positive]]", "[[room, negative]]", "s")
]
ARCHITECTURES = {
    "llama": ("llama", {}, {"packed"}),
    "gpt2": ("gpt2", {}, {"packed"}),
    "gptj": ("gptj", {"rotary_dim": 4}, {"packed"}),
    "qwen3": ("qwen3", {"head_dim": 24}, {"packed"}),
    "experts": ("mixtral", {"num_local_experts": 4}, {"packed"}),
    "sliding window": ("mistral", {"sliding_window": 48}, {"packed", "padded"}),
    "capped attention": ("gemma2", {"head_dim": 8, "attn_logit_softcapping": 1e4}, {"padded"}),
    "reads padding": ("rwkv", {"context_length": 1024}, {"padded"}),
    "alibi": ("bloom", {}, {"padded"}),
}


@pytest.fixture(params=DEVICES)
def llm(tiny_lm, request):
    return tiny_lm | {"device": request.param}


@pytest.fixture(scope="module", params=ARCHITECTURES)
def architecture(request, tmp_path_factory):
    name, config, paths = ARCHITECTURES[request.param]
    return save_causal_lm(tmp_path_factory.mktemp(name), name, **config), paths


def scores(llm, pairs, paths=None):
    requests = [Request(prompt, target=target) for prompt, target in pairs]
    found = dict(LocalLLM(**llm).load().generate(requests))
    assert paths in (None, {reply.engine for reply in found.values()})
    return [found[request].logprob for request in requests]


def test_any_batch_in_any_order_gives_the_text_of_one_at_a_time(llm, architecture):
    folder, paths = architecture
    decode = AutoTokenizer.from_pretrained(folder).decode
    expected = {prompt: decode(greedy_tokens(folder, prompt), skip_special_tokens=True) for prompt in NESTED}
    for size in (1, 3, 8, None):
        prompts = Random(size or 0).sample(NESTED, len(NESTED))
        found = replies(llm, prompts, model=folder, batch_size=size)
        assert [reply.text for reply in found] == [expected[prompt] for prompt in prompts]
        assert {reply.engine for reply in found} == paths


def test_scores_equal_a_plain_forward_pass(llm, architecture):
    folder, paths = architecture
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder)
    expected = []
    for prompt, target in PAIRS:
        ids = tokenizer(prompt + target, return_tensors="pt").input_ids[0]
        start = next(n for n in range(len(ids)) if len(tokenizer.decode(ids[1 : n + 1])) > len(prompt))
        logprobs = model(ids[None]).logits[0, :-1].log_softmax(-1)
        expected.append(logprobs.gather(1, ids[1:, None])[start - 1 :].sum().item())
    assert scores(llm | {"model": folder}, PAIRS, paths) == pytest.approx(expected, abs=1e-4)


def test_a_token_across_the_seam_is_the_targets(llm):
    assert scores(llm, [("Good serv", "ice")]) == scores(llm, [("Good", " service")])


def watched(llm, **options):
    """An engine, and the thread and the number of tokens of each forward pass that it makes."""
    engine, passes = LocalLLM(**llm | options).load(), []
    engine.model.register_forward_pre_hook(
        lambda _, __, inputs: passes.append((get_ident(), inputs["input_ids"].numel())), with_kwargs=True
    )
    return engine, passes


def distinct_prefixes(engine, prompts):
    encoded = [tuple(ids) for ids, _ in engine.vocabulary.encode(prompts, [""] * len(prompts))]
    return {ids[: n + 1] for ids in encoded for n in range(len(ids))}


@pytest.mark.parametrize("temperature", [0.0, 1.0])
def test_two_lanes_equal_the_plain_path(tiny_lm, temperature, monkeypatch):
    monkeypatch.setattr("absa_bench_plugins.llms.local.packed._STEP_TOKENS", {"cpu": 256})
    monkeypatch.setattr("absa_bench_plugins.llms.local.packed.splits_well", lambda _: True)
    llm = tiny_lm | {"max_tokens": 60, "temperature": temperature, "device": "cpu"}
    expected = texts(llm, MANY, packing=False)
    assert len(set(expected)) > len(MANY) / 2
    engine, passes = watched(llm)
    found = dict(engine.generate([Request(prompt) for prompt in MANY]))
    assert [found[Request(prompt)].text for prompt in MANY] == expected
    assert len({thread for thread, _ in passes} - {get_ident()}) == 2


def test_drafts_save_passes_and_change_no_text_of_a_real_model(llm):
    llm = llm | {"model": SMOL, "max_tokens": 40}
    prompt = "Label:[[tea, positive], [tea, positive], [tea, positive], [tea, positive], [tea,"
    engine, passes = watched(llm)
    ((_, reply),) = engine.generate([Request(prompt)])
    assert [reply.text] == texts(llm, [prompt], packing=False)
    assert len(passes) < 0.75 * reply.completion_tokens


def test_guesses_that_keep_failing_are_given_up(llm):
    """At this temperature a reply is noise, whatever form its prompt shows."""
    shown = "Label:[[room, positive], [room, positive], [room, positive]]\n" * 2
    engine, passes = watched(llm, temperature=50.0)
    prompts = [f"{n} {shown}Label:" for n in range(40)]
    written = sum(reply.completion_tokens - 1 for _, reply in engine.generate([*map(Request, prompts)]))
    wasted = sum(tokens for _, tokens in passes) - len(distinct_prefixes(engine, prompts)) - written
    assert 0 <= wasted < len(prompts)


def test_large_attention_scores_are_not_rounded_to_16_bits(tiny_lm, tmp_path):
    folder = save_causal_lm(tmp_path / "model", "gpt2", initializer_range=0.1)
    model = AutoModelForCausalLM.from_pretrained(folder)
    for block in model.transformer.h:
        block.attn.c_attn.bias.data[:32], block.attn.c_attn.bias.data[32:64] = 4, 4
    model.save_pretrained(folder)
    llm = tiny_lm | {"model": folder, "device": "cpu"}
    exact = torch.tensor(scores(llm, PAIRS))
    packed, padded = (
        (torch.tensor(scores(llm | {"dtype": "bfloat16", "packing": packing}, PAIRS)) - exact).abs().mean()
        for packing in (True, False)
    )
    assert packed < 1.25 * padded


@pytest.mark.parametrize("packing", [True, False])
def test_an_overflow_is_an_error_not_an_answer(llm, tmp_path, packing):
    folder = save_causal_lm(tmp_path / "model")
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.model.layers[0].mlp.up_proj.weight.data *= 1e5
    model.save_pretrained(folder)
    (cell,) = run(icl_spec(llm | {"model": folder, "dtype": "float16", "packing": packing})).cells
    assert "overflowed; set its dtype" in cell.error


def test_a_prompt_that_never_fits_in_memory_fails_alone(llm):
    def run_out(model, arguments, inputs):
        if inputs["position_ids"].max() > 100:
            raise RuntimeError("MPS backend out of memory")

    engine = LocalLLM(**llm).load()
    engine.model.register_forward_pre_hook(run_out, with_kwargs=True)
    found = dict(engine.generate([Request(prompt) for prompt in [*PROMPTS, "long " * 200]]))
    assert "out of memory on one prompt" in str(found.pop(Request("long " * 200)))
    assert [found[Request(prompt)].text for prompt in PROMPTS] == texts(llm)


def test_rows_wait_their_turn_when_memory_is_short(llm, monkeypatch):
    expected = texts(llm, MANY + NESTED)
    monkeypatch.setattr("absa_bench_plugins.toolkit.devices.Placement.free_memory", 0)
    assert texts(llm, MANY + NESTED) == expected


@pytest.mark.parametrize("packing", [True, False])
def test_running_out_of_memory_shrinks_the_batch_and_goes_on(llm, packing):
    expected, passes = texts(llm, MANY), []

    def run_out(model, arguments, options):
        passes.append(options["input_ids"].numel())
        if passes[-1] > 300 or len(passes) == 9:  # The second strikes with replies under way.
            raise torch.OutOfMemoryError

    engine = LocalLLM(**llm, packing=packing).load()
    engine.model.register_forward_pre_hook(run_out, with_kwargs=True)
    found = list(engine.generate([Request(prompt) for prompt in MANY]))
    assert sorted((request.prompt, reply.text) for request, reply in found) == sorted(
        zip(MANY, expected, strict=True)
    )
    assert max(passes) > 300


def test_shared_prefixes_are_computed_once(llm):
    engine, passes = watched(llm, max_tokens=1)
    list(engine.generate([Request(prompt) for prompt in NESTED]))
    assert sum(tokens for _, tokens in passes) == len(distinct_prefixes(engine, NESTED))


def test_only_positions_that_are_read_go_through_the_last_block(llm):
    engine, rows = LocalLLM(**llm | {"max_tokens": 1}).load(), []
    last = engine.model.model.layers[-1].mlp.up_proj
    last.register_forward_pre_hook(lambda _, inputs: rows.append(inputs[0].shape[1]))
    list(engine.generate([Request(prompt) for prompt in NESTED]))
    assert sum(rows) == len(set(NESTED))


def test_a_real_model_in_bfloat16_gives_the_same_alone_and_in_a_grid():
    llm = {"model": SMOL, "dtype": "bfloat16", "device": "cpu"}
    if LocalLLM(model=SMOL, device="cpu").placement.dtype != "bfloat16":
        pytest.skip("this CPU has no bfloat16 instructions")
    pairs = [(prompt, "[[soup, negative]]") for prompt in MANY]
    together = scores(llm, pairs)
    assert (
        scores(llm, pairs[5:6]) + scores(llm | {"batch_size": 2}, pairs[20:25])
        == together[5:6] + together[20:25]
    )


def test_results_say_which_path_ran_and_a_rerun_imports_no_torch(llm):
    spec = icl_spec(llm)
    assert run(spec).cells[0].provenance["engines"] == {"packed": 6}
    assert run(icl_spec(llm | {"packing": False})).cells[0].provenance["engines"] == {"padded": 6}
    cli("run", save(spec))
    done = cli("run", save(spec), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "1 already stored" in done.stderr
    assert not [line for line in done.stderr.splitlines() if line.endswith(" torch")]


SCORER = """
class Likeliest(Head):
    llm: LLM

    def predict(self, queries, context):
        replies = context.generate(self.llm, [Request(query.text, target=" Yes") for query in queries])
        return [Prediction((), trace={"logprob": reply.logprob}) for reply in replies]
"""


def test_a_plugin_gets_stored_scores_from_a_local_model_and_an_error_from_an_api(tiny_lm, server, install):
    install("scorer", SCORER, heads={"likeliest": "Likeliest"})
    results = run(
        {"datasets": ["demo"], "limit": 3, "systems": [{"head": "likeliest", "llm": [tiny_lm, server.llm()]}]}
    )
    assert all(logprob < 0 for logprob in column(results, "logprob"))
    assert cache_info().kinds["replies"].entries == 3
    assert "cannot give log-likelihoods" in results.cells[1].error
