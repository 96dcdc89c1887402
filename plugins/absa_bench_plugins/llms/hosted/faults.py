"""What an API's errors mean: whether to try again, when, and whether to ask anything more."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from openai import APIStatusError

from absa_bench_plugins.llms.hosted.options import HostedLLM

LONGEST_WAIT = 120.0

_QUOTA_GONE = re.compile(r"insufficient_quota|PerDay|limit: 0\b")
_CONTEXT_OVERFLOW = re.compile(r"context_length_exceeded|exceed_context_size|maximum context length")
_WAIT_IN_BODY = re.compile(r"(?:retry in|try again in|retryDelay\W+)\s*((?:\d+(?:\.\d+)?(?:ms|h|m|s))+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Fault:
    message: str
    retry: bool = False
    wait: float | None = None
    """The seconds that the server asked for."""
    outage: bool = False
    """The cause is the server, not this request."""
    final: bool = False
    """No request can succeed until the user acts."""
    turned_away: bool = False
    """The server did no work on it."""


def problem_with_prompt(error: APIStatusError) -> str | None:
    """The `Reply.problem` that some 400s stand for."""
    if error.status_code != 400:
        return None
    if _CONTEXT_OVERFLOW.search(error.response.text):
        return "too long"
    return "content filter" if error.code in ("content_filter", "content_policy_violation") else None


def fault_of(error: APIStatusError, llm: HostedLLM) -> Fault:
    status, body = error.status_code, error.response.text
    said = f"HTTP {status} from {llm.url}: {server_message(error.body or body, llm)}"
    if status in (401, 403):
        key = (
            f"Check {llm.key_variable}"
            if llm.key_variable
            else "No key was sent: name its variable in api_key_env"
        )
        return Fault(f"{said}. {key}", final=True)
    if status == 404:
        return Fault(
            f"{said}. Check the model's name, and base_url; the model may have been retired", final=True
        )
    wait = _asked_wait(error)
    if status == 402 or (status == 429 and (_QUOTA_GONE.search(body) or (wait or 0) > LONGEST_WAIT)):
        return Fault(f"{said}. The quota is used up; run again later to resume", final=True)
    if status in (408, 409, 429) or status >= 500:
        outage = status in (429, 502, 503, 504)
        return Fault(
            f"{said}. Run again later to resume",
            retry=True,
            wait=wait,
            outage=outage,
            turned_away=status in (429, 503),
        )
    if "temperature" in body:
        return Fault(f"{said}. Set temperature: null to leave it out")
    return Fault(f"{said}. See the option max_tokens_parameter" if "max_completion_tokens" in body else said)


def server_message(body: Any, llm: HostedLLM) -> str:
    """The message in an error body, on one short line, and without the key, which some servers echo."""
    while isinstance(body, list | dict) and body:
        inner = (
            body[0]
            if isinstance(body, list)
            else body.get("error") or body.get("message") or body.get("detail")
        )
        body = inner or str(body)
    text = " ".join(str(body).split())
    if key := llm.api_key():
        text = text.replace(key, "[key]")
    return text[:300].rstrip(".")


def _asked_wait(error: APIStatusError) -> float | None:
    headers = error.response.headers
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, TypeError):
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    if found := _WAIT_IN_BODY.search(error.response.text):
        return sum(
            float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+)([a-z]+)", found[1])
        )
    return None
