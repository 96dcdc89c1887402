from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, Self

from pydantic import Field, model_validator

from absa_bench import (
    IMPLICIT,
    LLM,
    AbsaBenchError,
    Context,
    Details,
    Example,
    Head,
    Match,
    Prediction,
    Query,
    Reply,
    Request,
    Retriever,
    Task,
    UsageError,
    text_identity,
)
from absa_bench_plugins.icl.parser import parse
from absa_bench_plugins.icl.tuples import parse_tuples
from absa_bench_plugins.toolkit.prompt import Prompt, Wording


class InContext(Wording, Head):
    """Few-shot prompting as in Wang et al. 2024: an instruction, retrieved demonstrations, then the text."""

    axes = ("retriever", "shots", "llm")
    writes = ("aspect", "category", "opinion", "polarity")

    llm: LLM
    """The model that answers."""
    retriever: Retriever | None = None
    """What chooses the demonstrations; not needed for 0 shots."""
    shots: int = Field(4, ge=0)
    """Demonstrations in each prompt."""
    order: Literal["best-first", "best-last"] = "best-first"
    """Where the retriever's best demonstration goes."""
    drop_absent: bool = False
    """Leave out a predicted aspect that is not in the text. The paper keeps it, as a wrong prediction."""
    images: bool = False
    """Show the LLM each text's image. Demonstrations stay text."""

    @model_validator(mode="after")
    def _bind_retriever(self) -> Self:
        if self.shots and self.retriever is None:
            raise ValueError(f"{self.shots} shots need a `retriever`, such as bm25")
        if self.retriever:
            vars(self)["retriever"] = self.retriever.serving(self)
        return self

    @property
    def title(self) -> str:
        retriever = f"{self.retriever.label}, " if self.retriever else ""
        return f"{retriever}{self.shots}-shot, {self.llm.label}"

    @property
    def sees_images(self) -> bool:
        return self.images

    def check(self, task: Task) -> None:
        if self.images and not self.llm.takes_pictures:
            raise UsageError(f"{self.llm.label} cannot be shown images; use `vision`, or a chat API")
        if self.shots > len(task.pool):
            raise UsageError(f"shots is {self.shots}, but the pool holds only {len(task.pool)} examples")

    def fit(self, context: Context) -> Details:
        """Fit the retriever. Of several candidates, keep the one with which this head has the best dev F1."""
        if not (self.retriever and self.shots):
            return {}
        candidates = [
            {"seed": seed, **context.fit(retriever, seed).fitted}
            for retriever, seed in self.retriever.candidates(context)
        ]
        if len(candidates) == 1:
            return {"chosen": 0, "retrievers": candidates}
        dev = context.task.dev
        for index, candidate in enumerate(candidates):
            predictions = self._predict([example.query for example in dev], index, context)
            candidate["dev_f1"] = context.task.match.score(dev, predictions).f1
        scores = [candidate["dev_f1"] for candidate in candidates]
        return {"chosen": scores.index(max(scores)), "retrievers": candidates}

    def requests(self, queries: Sequence[Query], context: Context) -> Iterator[tuple[LLM, list[Request]]]:
        asked = [(queries, context.fitted.get("chosen", 0))]
        trials = len(self.retriever.candidates(context)) if self.retriever and self.shots else 1
        if trials > 1 and not context.fitted:
            asked += [([example.query for example in context.task.dev], index) for index in range(trials)]
        prompt = self.prompt(context.task)
        for own, candidate in asked:
            pairs = zip(own, self._retrieve(own, candidate, context), strict=True)
            yield self.llm, [self._request(query, shown, prompt, context) for query, shown in pairs]

    def predict(self, queries: Sequence[Query], context: Context) -> list[Prediction]:
        return self._predict(queries, context.fitted.get("chosen", 0), context)

    def _predict(self, queries: Sequence[Query], candidate: int, context: Context) -> list[Prediction]:
        """Ask the LLM. While a prompt overflows its context, drop the worst demonstration and ask again."""
        pending = dict(enumerate(self._retrieve(queries, candidate, context)))
        predictions, prompt = {}, self.prompt(context.task)
        while pending:
            requests = [
                self._request(queries[index], shown, prompt, context) for index, shown in pending.items()
            ]
            replies = context.generate(self.llm, requests)
            asked, pending = pending, {}
            for (index, shown), request, reply in zip(asked.items(), requests, replies, strict=True):
                if reply.too_long and shown:
                    pending[index] = shown[:-1]
                else:
                    predictions[index] = self._prediction(
                        queries[index], shown, request, reply, prompt, context.task.match
                    )
        if all("too long" in prediction.flags for prediction in predictions.values()):
            raise AbsaBenchError(
                f"no prompt fits the context of {self.llm.label}, even with no demonstration"
            )
        return [predictions[index] for index in range(len(queries))]

    def _retrieve(self, queries: Sequence[Query], candidate: int, context: Context) -> list[list[Example]]:
        if not (self.retriever and self.shots):
            return [[] for _ in queries]
        retriever, seed = self.retriever.candidates(context)[candidate]
        return context.select(retriever, seed, queries, self.shots)

    def _request(self, query: Query, best_first: list[Example], prompt: Prompt, context: Context) -> Request:
        text = prompt.render(self._ordered(best_first), query.text)
        return Request(text, ("\n",), context.seed, picture=query.picture if self.images else None)

    def _prediction(
        self,
        query: Query,
        best_first: list[Example],
        request: Request,
        reply: Reply,
        prompt: Prompt,
        match: Match,
    ) -> Prediction:
        read = parse if match.fields == Match().fields else partial(parse_tuples, fields=match.fields)
        labels = read(reply.text, query.text, prompt.markers) if reply.answered else ()
        if labels and match.by == "string" and not match.multiset:  # Otherwise a repeat is a second mention.
            labels = tuple(dict.fromkeys(labels))
        if labels and self.drop_absent:
            text = text_identity(query.text)
            labels = tuple(
                each for each in labels if text_identity(each.aspect) in text or each.aspect == IMPLICIT
            )
        flags = [
            reply.problem,
            labels is None and "unparsable",
            len(best_first) < self.shots and "fewer shots",
        ]
        trace = {
            "demonstrations": [example.id for example in self._ordered(best_first)],
            "prompt": request.prompt,
            "output": reply.text,
        }
        return Prediction(labels or (), tuple(flag for flag in flags if flag), trace, (reply,))

    def _ordered(self, best_first: list[Example]) -> list[Example]:
        return best_first if self.order == "best-first" else best_first[::-1]
