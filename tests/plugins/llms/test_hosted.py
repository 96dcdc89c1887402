import socket
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from absa_bench import Request, UsageError, list_components
from absa_bench_plugins.llms.hosted.options import HostedLLM
from support import cli, column, icl_spec, run, save
from support.server import Response, completion, copy_first_label, error

KEY = "sk-not-a-real-key"


def cell(server, limit=6, **options):
    return run(icl_spec(server.llm(**options), limit=limit)).cells[0]


def test_the_default_request_is_minimal(server):
    cell(server, limit=1)
    (call,) = server.calls
    assert call.path == "/v1/chat/completions"
    message = {"role": "user", "content": call.prompt}
    assert call.body == {"model": "m", "messages": [message], "max_tokens": 80, "temperature": 0}


def test_openai_itself_gets_the_newer_limit_parameter():
    assert HostedLLM(model="m", temperature=None).wire_request(Request("hi"))["body"].keys() == {
        "model",
        "messages",
        "max_completion_tokens",
    }


def test_plain_completions_are_cut_on_the_client(server):
    server.script = lambda call: completion("[[a, positive]]\nReview: b\nLabel:[[b, neg", "length")
    results = run(icl_spec(server.llm(chat=False), limit=1))
    assert (server.calls[0].path, "stop" in server.calls[0].body) == ("/v1/completions", False)
    assert column(results, "labels") == [[{"aspect": "a", "polarity": "positive"}]]
    assert not results.cells[0].flags


def test_each_option_is_a_new_request_unless_it_is_harmless(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    harmless = {
        "api_key_env": "MY_KEY",
        "concurrency": 2,
        "picture_tokens": 9,
        "prices": {"prompt": 1.0, "completion": 2.0},
        "max_retries": 1,
        "timeout": 9,
    }
    telling = {
        "model": "other",
        "base_url": f"{server.url}/v2",
        "chat": False,
        "max_tokens": 9,
        "max_tokens_parameter": "max_completion_tokens",
        "temperature": 0.5,
        "seed": 1,
        "stop": ["x"],
        "reasoning_effort": "low",
    }
    (listed,) = [each for each in list_components("llm") if each.name == "openai"]
    assert {option.name for option in listed.options} == harmless.keys() | telling.keys()
    cell(server, limit=1)
    for option, value in (harmless | telling).items():
        server.calls.clear()
        cell(server, limit=1, **{option: value})
        assert len(server.calls) == (option in telling), option


def test_requests_are_concurrent_up_to_the_limit(server):
    barrier, slots = threading.Barrier(4, timeout=30), threading.Semaphore(4)

    def wait_for_four(call):
        assert slots.acquire(blocking=False)
        barrier.wait()
        slots.release()
        return "[]"

    server.script = wait_for_four
    assert cell(server, limit=12, concurrency=4, max_retries=0).status == "ok"


@pytest.mark.parametrize("from_environment", [False, True])
def test_openai_credentials_go_to_no_other_server(server, monkeypatch, from_environment):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}\nauthorization: {KEY}")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert cell(server, **({"base_url": None} if from_environment else {})).status == "ok"
    assert "authorization" not in server.calls[0].headers
    assert KEY not in str(server.calls)


def test_a_named_key_is_sent_and_written_nowhere(server):
    server.script = lambda call: error(401, f"Wrong key {KEY}") if call.body["model"] == "b" else "[]"
    spec = icl_spec(server.llm(api_key_env="OPENAI_API_KEY", model={"sweep": ["a", "b"]}))
    done = cli("run", save(spec), env={"OPENAI_API_KEY": KEY + "\n", "ABSA_BENCH_DEBUG": "1"})
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert "Wrong key [key]. Check OPENAI_API_KEY" in done.stdout
    assert KEY not in done.stdout + done.stderr
    assert not [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "options",
    [
        {"api_key": KEY},
        {"api_key_env": KEY},
        {"base_url": f"http://me:{KEY}@127.0.0.1"},
        {"base_url": f"http://127.0.0.1/?key={KEY}"},
    ],
)
def test_a_key_in_the_spec_is_refused_without_being_repeated(server, options):
    with pytest.raises(UsageError, match="api_key_env") as refusal:
        cell(server, **options)
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize(
    ("response", "flag"),
    [
        (completion(None), "empty"),
        (error(400, "The prompt was filtered", code="content_filter"), "content filter"),
        (completion(None, refusal="No [[way, negative]]"), "refusal"),
        (completion("[[cut, positive]]", "content_filter"), "content filter"),
        (Response({"choices": [{"finish_reason": "content_filter: RECITATION"}]}), "content filter"),
        (completion("half a pair \ud83d"), "unparsable"),
    ],
)
def test_a_reply_with_no_answer_is_counted_and_not_retried(server, response, flag):
    server.script = lambda call: response
    result = cell(server)
    assert (result.flags, result.metrics["f1"], len(server.calls)) == ({flag: 6}, 0, 6)


@pytest.mark.parametrize("text", [None, "", "\n\n", "<think>Let me see", "<think>Hm</think>\n"])
def test_a_budget_spent_on_reasoning_is_an_error_not_a_score(server, text):
    server.script = lambda call: completion(text, "length")
    assert "Raise max_tokens to 1024" in cell(server).error


@pytest.mark.parametrize(
    "fault",
    [
        error(500, "oops"),
        error(503, "busy"),
        Response({"error": {"message": "upstream"}}),
        Response({"choices": []}),
        Response({"choices": [{}]}),
        completion("[[a, pos", "abort"),
        Response(b"<html>gateway</html>"),
        None,
    ],
)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_never_stored(server, fault):
    server.script = lambda call: fault
    assert cell(server, limit=1, max_retries=1).status == "failed"
    assert len(server.calls) == 2
    server.script = lambda call: fault if len(server.calls) == 3 else "[[a, positive]]"
    assert column(run(icl_spec(server.llm(), limit=1)), "output") == ["[[a, positive]]"]


@pytest.mark.parametrize(
    "limited",
    [
        error(429, "slow down", {"retry-after": "1.2"}),
        Response([{"error": {"message": "Please retry in 1.2s.", "status": "RESOURCE_EXHAUSTED"}}], 429),
        error(429, "slow down", details=[{"retryDelay": "1200ms"}]),
    ],
)
def test_a_passing_429_waits_as_told(server, limited):
    times = []
    server.script = lambda call: times.append(time.monotonic()) or (limited if len(times) == 1 else "[]")
    assert cell(server, limit=1).status == "ok"
    assert times[1] - times[0] >= 1.2


@pytest.mark.parametrize(
    ("fault", "tries", "message"),
    [
        (error(429, "pay up", code="insufficient_quota"), 1, "quota is used up"),
        (error(429, "limit", details=[{"quotaId": "RequestsPerDay"}]), 1, "quota is used up"),
        (error(429, "Please retry in 44m10s"), 1, "quota is used up"),
        (error(429, "slow down", {"retry-after-ms": "1"}), 6, "resume"),
        (error(401, "who?"), 1, "No key was sent"),
        (error(404, "no such model"), 1, "may have been retired"),
    ],
)
def test_a_lasting_fault_stops_every_cell_and_the_run_resumes_later(server, fault, tries, message):
    server.script = lambda call: fault if len(server.calls) > 5 else "[]"
    spec = icl_spec(server.llm(concurrency=1), shots=[1, 2], limit=20)
    assert [message in each.error for each in run(spec).cells] == [True, True]
    assert len(server.calls) == 5 + tries
    server.calls.clear()
    server.script = copy_first_label
    assert not run(spec).failed
    assert len(server.calls) == 35


def test_a_400_is_not_retried_and_a_run_of_them_stops_the_cell(server):
    server.script = lambda call: error(400, "Unsupported value: 'temperature'")
    assert "temperature: null" in cell(server, limit=80, concurrency=1).error
    assert set(Counter(call.prompt for call in server.calls).values()) == {1}
    assert len(server.calls) <= 10


def test_a_server_that_is_down_or_silent(server):
    with socket.socket() as unlistened:
        unlistened.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistened.getsockname()[1]}"
        assert f"no answer from {url}" in cell(server, base_url=url, max_retries=0).error
    server.script = lambda call: time.sleep(1)
    assert "timed out" in cell(server, timeout=0.1, max_retries=0).error


def test_a_timeout_of_years_means_waiting_as_long_as_it_takes(server):
    """Mirrors of the model hub set one so long too, and downloads use the same HTTP library."""
    assert cell(server, timeout=1.5e9, max_retries=0).error is None
    with pytest.raises(UsageError, match="timeout"):
        cell(server, timeout=1e10)


def test_a_prompt_past_the_servers_context_loses_demonstrations(server):
    too_long = error(400, "too many tokens", code="context_length_exceeded")
    server.script = lambda call: too_long if call.prompt.count("Review:") > 2 else "[]"
    results = run(icl_spec(server.llm(), shots=3))
    assert set(map(len, column(results, "demonstrations"))) == {1}
    assert results.cells[0].flags == {"fewer shots": 6}
    server.script = copy_first_label
    assert not run(icl_spec(server.llm(), shots=3)).cells[0].flags


def test_prompts_are_sent_in_prefix_order(server):
    run(icl_spec(server.llm(concurrency=1), shots=[1, 2]))
    prompts = [call.prompt for call in server.calls]
    assert prompts == sorted(prompts)


def test_an_unused_component_is_not_saved_and_a_name_hides_no_model(server):
    spec = icl_spec(server.llm(name="Big")) | {"components": {"spare": server.llm(api_key_env=KEY)}}
    results = run(spec)
    assert KEY not in (results.folder / "results.json").read_text()
    assert "Big is m" in results.cells[0].notes
    assert "served-v1" in (results.folder / "report.html").read_text()
