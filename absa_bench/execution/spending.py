"""What requests to hosted models cost: an estimate beforehand, and a cap that a run keeps to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from absa_bench.components import LLM, Component, Tariff
from absa_bench.errors import UnavailableError, UsageError
from absa_bench.examples import Reply, Request

_BYTES_PER_TOKEN = 4
_TEMPLATE_TOKENS = 64  # Room for what a server puts around a message.


@dataclass(frozen=True)
class Usage:
    """An estimate. Prompts not yet known are taken to differ, and replies to reach their limit."""

    llm: str
    requests: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    """None without prices."""
    uncounted_cells: int
    """Cells whose requests cannot be known beforehand."""


def estimate(label: str, asked: Sequence[tuple[LLM, Request]], uncounted_cells: int) -> Usage:
    sizes = [
        (_tokens(tariff, request, _BYTES_PER_TOKEN), tariff)
        for llm, request in asked
        if (tariff := llm.tariff)
    ]
    costs = [tariff.prices.cost(size, tariff.max_tokens) for size, tariff in sizes if tariff.prices]
    return Usage(
        label,
        len(sizes),
        sum(size for size, _ in sizes),
        sum(tariff.max_tokens for _, tariff in sizes),
        round(sum(costs), 6) if len(costs) == len(sizes) else None,
        uncounted_cells,
    )


class Budget:
    """One run's cap, over all its models. A request goes out only if the most it could cost still fits."""

    def __init__(self, cap: float | None) -> None:
        self._cap = cap
        self._spent = 0.0

    def limit_to(self, cap: float | None) -> None:
        """Unless it already has a cap."""
        self._cap = cap if self._cap is None else self._cap

    def check(self, component: Component) -> None:
        tariff = component.tariff if isinstance(component, LLM) else None
        if self._cap is not None and tariff and not tariff.prices:
            raise UsageError(
                f"max_cost needs the prices of {component.label}, for a million tokens:"
                " give it `prices: {prompt: ..., completion: ...}`"
            )

    def instalments(self, llm: LLM, requests: Sequence[Request]) -> Iterator[list[Request]]:
        """The requests in turn, as many at a time as are affordable. `charge` each before taking more."""
        if self._cap is None or not (tariff := llm.tariff):
            yield list(requests)
            return
        waiting = sorted(requests, key=lambda request: request.prompt, reverse=True)
        while waiting:
            affordable, left = [], self._cap - self._spent
            while waiting and (most := tariff.max_tries * _most(tariff, waiting[-1])) <= left:
                affordable.append(waiting.pop())
                left -= most
            if not affordable:
                advice = "The replies are stored, so running again goes on" if self._spent else "Raise it"
                raise UnavailableError(
                    f"stopped at the spending cap: {self._spent:.4g} of max_cost {self._cap:g} is spent, and"
                    f" the next request could cost {most:.4g} with its retries. {advice}"
                )
            yield affordable

    def charge(self, llm: LLM, request: Request, reply: Reply | Exception) -> None:
        """A try whose tokens the server did not report may have cost the most."""
        if not ((tariff := llm.tariff) and tariff.prices):
            return
        unreported = tariff.max_tries
        if isinstance(reply, Reply):
            self._spent += tariff.prices.cost(reply.prompt_tokens, reply.completion_tokens)
            unreported = reply.lost_tries + (not reply.prompt_tokens and not reply.too_long)
        self._spent += unreported * _most(tariff, request)


def _most(tariff: Tariff, request: Request) -> float:
    """No token is shorter than a byte."""
    prompt_tokens = _tokens(tariff, request, 1) + _TEMPLATE_TOKENS
    return tariff.prices.cost(prompt_tokens, tariff.max_tokens) if tariff.prices else 0


def _tokens(tariff: Tariff, request: Request, bytes_each: int) -> int:
    text = len(request.prompt.encode(errors="replace")) // bytes_each
    return text + (tariff.picture_tokens if request.picture else 0)
