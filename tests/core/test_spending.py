import pytest

from absa_bench import UsageError, cache_info, plan
from support import cli, icl_spec, run, save
from support.server import Response, completion

PRICES = {"prompt": 1000.0, "completion": 2000.0}
EACH = 0.016  # The server reports 10 prompt tokens and 3 more.


def test_a_dry_run_counts_what_a_run_then_sends(server):
    spec = icl_spec(server.llm(prices=PRICES, max_tokens=10), limit=40, shots=[2, 4]) | {"seeds": [0]}
    (usage,) = plan(spec).usage
    assert (server.calls, cache_info().kinds["fitted"].entries) == ([], 0)
    assert "80 requests" in cli("run", save(spec), "--dry-run").stdout
    run(spec)
    assert (usage.requests, usage.completion_tokens, usage.uncounted_cells) == (len(server.calls), 800, 0)
    assert usage.prompt_tokens == pytest.approx(sum(len(call.prompt) for call in server.calls) / 4, rel=0.1)
    assert usage.cost == pytest.approx(usage.prompt_tokens / 1000 + 1.6)
    assert plan(spec).usage == []


def test_it_counts_the_dev_requests_of_choosing_a_seed_and_trains_nothing(server, tiny_bert):
    retriever = {"use": "multi-perspective", "model": tiny_bert, "tagger": "pattern"}
    (usage,) = plan(icl_spec(server.llm(), retriever=retriever)).usage
    assert (usage.requests, usage.cost) == (6 + 3 * 30, None)
    assert cache_info().kinds["fitted"].entries == 0


def test_demonstrations_that_are_equal_by_chance_lower_no_count(server):
    spec = icl_spec(server.llm(), retriever="random", shots=1, limit=40) | {"pool": 2, "seeds": [0, 1, 2]}
    assert plan(spec).usage[0].requests == 3 * 40


def test_cells_that_share_their_prompts_count_them_once(server):
    assert plan(icl_spec(server.llm(), drop_absent=[False, True])).usage[0].requests == 6


def test_it_needs_no_key_and_leaves_local_models_out(tiny_lm):
    found = plan(icl_spec([{"use": "openai", "model": "m"}, tiny_lm]))
    assert [(usage.llm, usage.requests) for usage in found.usage] == [("m", 6)]


def test_a_cap_holds_over_all_models_and_the_next_run_goes_on(server):
    llms = [server.llm(model=name, prices=PRICES, max_tokens=5, max_retries=0) for name in "ab"]
    spec = icl_spec(llms, limit=40) | {"max_cost": 1.4}
    results = run(spec)
    sent = len(server.calls)
    assert 40 < sent <= 1.4 / EACH
    assert [cell.status for cell in results.cells] == ["ok", "failed"]
    assert "spending cap" in results.cells[1].error
    assert [usage.requests for usage in plan(spec).usage] == [80 - sent]
    assert not run(spec).failed
    assert len(server.calls) == 80


def test_replies_without_usage_count_for_the_most_they_could_cost(server):
    server.script = lambda _: Response({"choices": [{"message": {"content": "[]"}, "finish_reason": "stop"}]})
    assert run(icl_spec(server.llm(prices=PRICES, max_retries=0), limit=40) | {"max_cost": 3}).failed
    assert 0 < sum(len(call.prompt) / 1000 + 0.16 for call in server.calls) <= 3


def test_a_cap_without_prices_is_refused_and_prices_are_in_no_key(server):
    with pytest.raises(UsageError, match="max_cost needs the prices of m"):
        run(icl_spec(server.llm()) | {"max_cost": 1})
    run(icl_spec(server.llm()))
    assert run(icl_spec(server.llm(prices=PRICES)) | {"max_cost": 0}).cells[0].stored


def test_tries_that_may_have_been_billed_count_and_so_does_hidden_reasoning(server):
    def billed_twice(call):
        if sum(each.prompt == call.prompt for each in server.calls) == 1:
            return Response(b"not JSON")
        response = completion("[]")
        response.body["usage"]["total_tokens"] = 90
        return response

    server.script = billed_twice
    llm = server.llm(prices={"prompt": 0.0, "completion": 1000.0}, max_retries=1, concurrency=40)
    results = run(icl_spec(llm, limit=40) | {"max_cost": 2})
    assert "spending cap" in results.cells[0].error
    assert 1.8 < len(server.calls) * 0.08 <= 2
