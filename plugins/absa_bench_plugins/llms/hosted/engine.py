"""Concurrent requests to an OpenAI-compatible server, with one bounded retry loop."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from random import Random
from threading import Event
from typing import Any

from openai import APIConnectionError, APIStatusError, OpenAI, omit

from absa_bench import AbsaBenchError, Reply, Request, UnavailableError
from absa_bench_plugins.llms.hosted.faults import (
    LONGEST_WAIT,
    Fault,
    fault_of,
    problem_with_prompt,
    server_message,
)
from absa_bench_plugins.llms.hosted.options import OPENAI_URL, HostedLLM
from absa_bench_plugins.toolkit.pictures import data_url

_FAILURES_IN_A_ROW = 8


class _Breaker:
    """Halts the requests when the rest would fail too."""

    def __init__(self) -> None:
        self.halt = Event()
        self.cause: Fault | None = None
        self._failures = 0

    def record(self, result: Reply | Fault) -> None:
        self._failures = 0 if isinstance(result, Reply) else self._failures + 1
        if isinstance(result, Fault) and (
            result.final or result.outage or self._failures >= _FAILURES_IN_A_ROW
        ):
            self.cause = self.cause or result
            self.halt.set()


class HostedEngine:
    def __init__(self, llm: HostedLLM) -> None:
        self.llm = llm
        key = llm.api_key()
        self.client = OpenAI(api_key=key or "unused", base_url=llm.url, max_retries=0, timeout=llm.timeout)
        self.headers: dict[str, Any] = {}
        if llm.url != OPENAI_URL:
            # The client takes these from the environment, where they are meant for OpenAI.
            custom = [
                line.partition(":")[0].strip()
                for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            ]
            self.headers = dict.fromkeys(
                filter(None, ["OpenAI-Organization", "OpenAI-Project", *custom]), omit
            )
        self.headers["Authorization"] = f"Bearer {key}" if key else omit

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply | Exception]]:
        """Once it gives up, it sends nothing new, but still hands over the replies in flight."""
        breaker = _Breaker()
        requests = sorted(
            requests, key=lambda request: request.prompt
        )  # So that a server's prefix cache hits.
        # The pool's threads are daemons, so Ctrl-C does not wait for a slow server.
        with ThreadPool(min(self.llm.concurrency, len(requests))) as pool:
            try:
                for request, result in pool.imap_unordered(
                    lambda each: (each, self._ask(each, breaker)), requests
                ):
                    if result:
                        yield request, result if isinstance(result, Reply) else AbsaBenchError(result.message)
            finally:
                breaker.halt.set()
        if cause := breaker.cause:
            error = UnavailableError if cause.final or cause.outage else AbsaBenchError
            raise error(f"{self.llm.label}: {cause.message}")

    def _ask(self, request: Request, breaker: _Breaker) -> Reply | Fault | None:
        """None if the request was given up, at no cost, because of another's fault."""
        attempt, pause = 0, 0.0
        lost: list[Fault] = []
        while not breaker.halt.wait(pause):
            result = self._attempt(request)
            if isinstance(result, Reply) or not result.retry or attempt == self.llm.max_retries:
                breaker.record(result)
                return replace(result, lost_tries=len(lost)) if isinstance(result, Reply) else result
            lost += [] if result.turned_away else [result]
            backoff = min(0.5 * 2**attempt, 30) * Random().uniform(0.75, 1)
            pause = min(result.wait, LONGEST_WAIT) if result.wait and result.wait > 0 else backoff
            attempt += 1
        return lost[-1] if lost else None

    def _attempt(self, request: Request) -> Reply | Fault:
        started = time.perf_counter()
        try:
            path = "/chat/completions" if self.llm.chat else "/completions"
            text = self.client.post(
                path, body=self.llm.body(request, data_url), cast_to=str, options={"headers": self.headers}
            )
        except APIStatusError as error:
            return (
                Reply("", problem) if (problem := problem_with_prompt(error)) else fault_of(error, self.llm)
            )
        except APIConnectionError as error:
            cause = server_message(error.__cause__ or error, self.llm)
            return Fault(
                f"no answer from {self.llm.url}: {cause}. Run again later to resume", retry=True, outage=True
            )
        try:
            return self._reply(json.loads(text), time.perf_counter() - started)
        except ValueError, LookupError, TypeError, AttributeError:
            return Fault(
                f"{self.llm.url} did not send a completion: {server_message(text, self.llm)}", retry=True
            )

    def _reply(self, response: dict[str, Any], seconds: float) -> Reply | Fault:
        choice = response["choices"][0]
        message, finish = choice.get("message") or {}, choice.get("finish_reason") or ""
        if (
            failure := response.get("error")
            or choice.get("error")
            or (finish in ("error", "abort") and finish)
        ):
            return Fault(f"{self.llm.url} reported an error: {server_message(failure, self.llm)}", retry=True)
        if not (finish or message or choice.get("text")):
            raise LookupError
        text = (message.get("content") if self.llm.chat else choice.get("text")) or ""
        if isinstance(text, list):
            text = "".join(part.get("text", "") for part in text)
        problem = None
        if finish.startswith("content_filter"):
            problem = "content filter"
        elif message.get("refusal"):
            text, problem = message["refusal"], "refusal"
        elif (
            finish == "length"
            and self.llm.chat
            and not text.rpartition("</think>")[2].partition("<think>")[0].strip()
        ):
            return Fault(
                f"all {self.llm.max_tokens} tokens were spent before any answer, as reasoning models do."
                " Raise max_tokens to 1024 or more"
            )
        elif not text.strip():
            problem = "empty"
        elif finish == "length" and (self.llm.chat or "\n" not in text.lstrip()):
            problem = "cut off"
        usage = response.get("usage") or {}
        read, written, total = (
            int(usage.get(f"{part}_tokens") or 0) for part in ("prompt", "completion", "total")
        )
        written = max(written, total - read)  # Some servers count hidden reasoning only in the total.
        printable = text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair.
        return Reply(printable, problem, read, written, seconds, str(response.get("model") or self.llm.model))
