"""A request as tokens, and its answer as it grows. A row depends on nothing else in its batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from math import isfinite
from random import Random

import numpy as np
import torch
from torch import Tensor

from absa_bench import Reply, Request, UnavailableError
from absa_bench_plugins.llms.local.vocabulary import Tokens, Vocabulary


def require_finite(values: Iterable[float]) -> None:
    if not all(map(isfinite, values)):
        raise UnavailableError("the model's arithmetic overflowed; set its dtype to bfloat16 or float32")


class Row(ABC):
    def __init__(self, request: Request, ids: Tokens, size: int, reads: int) -> None:
        self.request = request
        self.ids = ids
        """The model's input so far."""
        self.size = size
        """The most tokens that it can come to hold."""
        self.reads = reads
        """How many of the last positions' logits it needs."""
        self.done = False
        self.seconds = 0.0

    @abstractmethod
    def read(self, logits: Tensor, draft: Sequence[int]) -> None:
        """Take the logits of its last positions and of any `draft` after them."""

    @abstractmethod
    def reply(self) -> Reply: ...


class Scoring(Row):
    """The log-likelihood of the last `count` tokens."""

    def __init__(self, request: Request, ids: Tokens, count: int) -> None:
        super().__init__(request, ids[:-1], len(ids), count)
        self.targets = ids[len(ids) - count :]
        self.logprob = 0.0

    def read(self, logits: Tensor, draft: Sequence[int] = ()) -> None:
        targets = torch.tensor(self.targets, dtype=torch.long, device=logits.device)
        self.logprob = logits.float().log_softmax(-1).gather(1, targets[:, None]).sum().item()
        require_finite([self.logprob])
        self.done = True

    def reply(self) -> Reply:
        return Reply("", None, self.size - self.reads, self.reads, logprob=self.logprob)


class Generation(Row):
    def __init__(
        self, request: Request, ids: Tokens, vocabulary: Vocabulary, max_tokens: int, temperature: float
    ) -> None:
        super().__init__(request, ids, len(ids) + max_tokens, 1)
        self.vocabulary, self.temperature = vocabulary, temperature
        self.stop = () if vocabulary.chat else request.stop
        self.tokens: list[int] = []
        self._text: str | None = None

    def read(self, logits: Tensor, draft: Sequence[int]) -> None:
        """A drafted token's logits count only if the model chose that very token."""
        best = logits.max(-1)  # Faster than argmax on a CPU.
        require_finite(best.values.tolist())
        for position, token in enumerate(best.indices.tolist()):
            if self.temperature:
                token = int(self.perturb(logits[position]).argmax())
            if self.add(token) or position == len(draft) or token != draft[position]:
                return

    def add(self, token: int) -> bool:
        """Take the next token, and say whether the reply has ended."""
        if self.done:
            return True
        self.tokens.append(token)
        self.ids = np.append(self.ids, np.int32(token))
        if token in self.vocabulary.ends:
            self._text = self.vocabulary.decode(self.tokens[:-1])
        elif self.vocabulary.may_complete(token, self.stop):
            text = self.vocabulary.decode(self.tokens)
            start = len(text) - len(text.lstrip())
            if cuts := [at for stop in self.stop if (at := text.find(stop, start)) >= 0]:
                self._text = text[: min(cuts)]
        self.done = self._text is not None or len(self.ids) == self.size
        return self.done

    def may_end_with(self, token: int) -> bool:
        return token in self.vocabulary.ends or any(
            stop in self.vocabulary.piece(token) for stop in self.stop
        )

    def perturb(self, logits: Tensor) -> Tensor:
        """Add Gumbel noise, so that the highest logit is a sample at the temperature."""
        seed = Random(f"{self.request.seed} {len(self.tokens)} {self.request.prompt}").getrandbits(63)
        noise = torch.empty(logits.shape).exponential_(generator=torch.Generator().manual_seed(seed)).log()
        return logits.float() / self.temperature - noise.to(logits.device)

    def reply(self) -> Reply:
        text = self.vocabulary.decode(self.tokens) if self._text is None else self._text
        problem = "cut off" if self._text is None else None if text.strip() else "empty"
        return Reply(text, problem, len(self.ids) - len(self.tokens), len(self.tokens))
