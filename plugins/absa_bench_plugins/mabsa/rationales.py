"""LRSA's first stage: what an LLM says of each image and each text. Queries have no labels to show it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, model_validator

from absa_bench import (
    LLM,
    Context,
    Details,
    Query,
    Reply,
    Request,
    SpecPath,
    Task,
    UsageError,
    read_rows,
    text_identity,
)
from absa_bench_plugins.mabsa.options import WithImages
from absa_bench_plugins.toolkit.checkpoints import file_digest

Kind = Literal["image", "text"]
Rationales = dict[Query, dict[Kind, Reply]]


def _has_the_text(prompt: str) -> str:
    if "{text}" not in prompt:
        raise ValueError("it needs {text}, where the post goes")
    return prompt


Prompt = Annotated[str, AfterValidator(_has_the_text)]


class _Row(BaseModel):
    text: str
    image: str | None = None
    image_rationale: str | None
    text_rationale: str | None


class WithRationales(WithImages):
    rationales: Literal["both", "image", "text", "none"] = "both"
    """Which of the two the model reads."""
    rationale_llm: LLM | None = None
    """The vision model that writes them."""
    rationale_file: SpecPath | None = None
    """Or JSON Lines with each post's text, image, image_rationale and text_rationale."""
    image_prompt: Prompt = (
        "Tweet: {text}\nIn at most 60 words of plain prose, describe the attached image: who or what it"
        " shows, the mood it conveys, and how it relates to the tweet."
    )
    """What the LLM is asked, with the image, for the image rationale."""
    text_prompt: Prompt = (
        "Tweet: {text}\nIn at most 60 words of plain prose, explain the tweet: which people, organisations,"
        " places or things it mentions, and the author's attitude to each."
    )
    """What it is asked, also with the image, for the text rationale."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.rationale_llm and self.rationale_file:
            raise ValueError("give rationale_llm or rationale_file, and set the other to null")
        if self.kinds and not (self.rationale_llm or self.rationale_file):
            raise ValueError("rationales need a rationale_llm or a rationale_file; or set rationales: none")
        if not self.kinds:  # Then it needs no key, and its note does not apply.
            vars(self).update(rationale_llm=None, rationale_file=None)
        return self

    @property
    def kinds(self) -> list[Kind]:
        return [kind for kind in get_args(Kind) if self.rationales in (kind, "both")]

    @property
    def sees_images(self) -> bool:
        return super().sees_images or bool(self.rationale_llm)

    def caveats(self) -> Iterable[str]:
        file = self.rationale_file
        borrowed = [f"the rationales of {file.name} stand in for the paper's"] if file else []
        return [*super().caveats(), *["reduced (no image)"] * (not self.image_encoder), *borrowed]

    def facts(self) -> Details:
        file = self.rationale_file
        return {**super().facts(), **({"rationales": file_digest(file)} if file else {})}

    def check(self, task: Task) -> None:
        super().check(task)
        if self.rationale_file:
            self._from_file(self.rationale_file, self._training_queries(task))
        elif self.rationale_llm and not self.rationale_llm.takes_pictures:
            raise UsageError(
                f"{self.rationale_llm.label} cannot be shown images; use `vision`, or a chat API"
            )

    def requests(self, queries: Sequence[Query], context: Context) -> Iterator[tuple[LLM, list[Request]]]:
        if self.rationale_llm:
            asked = [*queries, *([] if context.fitted else self._training_queries(context.task))]
            yield self.rationale_llm, self._requests(asked)

    def rationales_for(self, queries: Sequence[Query], context: Context) -> Rationales:
        if self.rationale_file:
            return self._from_file(self.rationale_file, queries)
        llm = self.rationale_llm
        replies = iter(context.generate(llm, self._requests(queries)) if llm else ())
        return {query: {kind: next(replies) for kind in self.kinds} for query in queries}

    def _training_queries(self, task: Task) -> list[Query]:
        return [example.query for example in (*self.labelled(task), *(task.dev if self.dev_every else ()))]

    def _requests(self, queries: Iterable[Query]) -> list[Request]:
        """They have no seed: rationales are data, written once for all the trainings."""
        prompts = {"image": self.image_prompt, "text": self.text_prompt}
        return [
            Request(prompts[kind].replace("{text}", query.text), picture=query.picture)
            for query in queries
            for kind in self.kinds
        ]

    def _from_file(self, file: Path, queries: Sequence[Query]) -> Rationales:
        rows: dict[tuple[str | None, str], _Row] = {}
        for row in read_rows(file, _Row):
            first = rows.setdefault((row.image, text_identity(row.text)), row)
            if (first.image_rationale, first.text_rationale) != (row.image_rationale, row.text_rationale):
                raise UsageError(f"{file} has two sets of rationales for the image {row.image}; keep one")
        found = {query: rows.get((query.image, text_identity(query.text))) for query in queries}
        if missing := [query for query, row in found.items() if not row]:
            raise UsageError(
                f"{file} has no row with the text and the image of {len(missing)} examples,"
                f" such as {missing[0].id}"
            )
        texts = {
            query: {kind: getattr(row, f"{kind}_rationale") or "" for kind in self.kinds}
            for query, row in found.items()
        }
        return {
            query: {kind: Reply(text, None if text.strip() else "empty") for kind, text in own.items()}
            for query, own in texts.items()
        }


def usable_text(reply: Reply) -> str:
    """A refusal is no rationale."""
    return " ".join(reply.text.split()) if reply.answered else ""


def problems(replies: dict[Kind, Reply]) -> list[str]:
    return [f"{kind} rationale: {reply.problem}" for kind, reply in replies.items() if reply.problem]
