"""What the heads share: given aspects can be classified, and some need images, parses or more data.

An option takes its default from the first base class that has it, so these come last among a head's bases.
"""

from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING, ClassVar, cast

from absa_bench import Context, Details, ImageEncoder, Query, Span, SpecPath, Task, UsageError, spec_relative
from absa_bench_plugins.mabsa.resnet import ResNet
from absa_bench_plugins.toolkit.checkpoints import ModelName, file_digest
from absa_bench_plugins.toolkit.devices import DType
from absa_bench_plugins.toolkit.fine_tuned import AT_ONCE, ByEpochs, DevEvery
from absa_bench_plugins.toolkit.trained import Share

if TYPE_CHECKING:
    from absa_bench_plugins.mabsa.learner import PostLearner


class PostHead(ByEpochs):
    prepares_examples = True

    dev_every: DevEvery = "epoch"
    warmup: Share = 0.1
    dtype: DType = "auto"
    """Of the arithmetic in training and prediction; auto is 16 bits where that is fast."""

    def classify(
        self, queries: Sequence[Query], aspects: Sequence[Sequence[Span]], context: Context
    ) -> Iterator[list[str | None]]:
        learner = cast("PostLearner", self.trained(queries, context))
        for at in range(0, len(queries), AT_ONCE):
            yield from learner.classify(queries[at : at + AT_ONCE], aspects[at : at + AT_ONCE])


class WithImages(PostHead):
    image_encoder: ImageEncoder | None = ResNet(use="resnet")
    """What turns an image into vectors."""

    needs_images: ClassVar[bool] = True

    @property
    def sees_images(self) -> bool:
        return self.image_encoder is not None

    def check(self, task: Task) -> None:
        if self.needs_images and not self.image_encoder:
            raise UsageError(f"{self.use} needs an image_encoder")
        super().check(task)


class WithParses(PostHead):
    parser: ModelName | None = "en_core_web_sm"
    """A spaCy pipeline, by name or folder. With null, each word is taken to depend on the one before."""

    @property
    def parses(self) -> bool:
        return True

    def caveats(self) -> Iterable[str]:
        stand_in = self.parses and not self.parser
        return [*super().caveats(), *["a chain of words stands in for the dependency parse"] * stand_in]

    def facts(self) -> Details:
        if not (self.parses and self.parser):
            return super().facts()
        if not find_spec("spacy"):
            raise UsageError(f"{self.label} needs spaCy: pip install 'absa-bench[parse]'")
        folder = spec_relative(self.parser)
        if folder.is_dir():
            pipeline = [file_digest(path) for path in sorted(folder.rglob("*")) if path.is_file()]
        elif self.parser.isidentifier() and find_spec(self.parser):
            pipeline = [version(self.parser)]
        else:
            raise UsageError(
                f"the spaCy pipeline '{self.parser}' is not installed: python -m spacy download {self.parser}"
            )
        return {**super().facts(), "spacy": version("spacy"), "parser": pipeline}


class WithRelations(WithImages):
    relations: SpecPath | None = None
    """The text-image relation data of Vempala and Preotiuc-Pietro 2019, in AoM's JSON form."""
    relation_images: SpecPath | None = None
    """The folder of its images; by default the file's own."""

    @property
    def lacks_relations(self) -> bool:
        return not self.relations

    def caveats(self) -> Iterable[str]:
        from absa_bench_plugins.mabsa.more_data import blank_images, read_relations

        yield from super().caveats()
        if self.lacks_relations:
            yield "reduced (no text-image relation training)"
        if self.relations:
            yield from blank_images(read_relations(self.relations, self.relation_images), "relation training")

    def facts(self) -> Details:
        if not self.relations:
            return super().facts()
        from absa_bench_plugins.mabsa.more_data import fingerprint, read_relations

        return {
            **super().facts(),
            "relations": fingerprint(read_relations(self.relations, self.relation_images)),
        }


class WithLexicon(PostHead):
    lexicon: SpecPath | None = None
    """Lines of a word, a tab and a score from -1 to 1, as in SenticNet. With null, TextBlob's stands in."""

    @property
    def reads_lexicon(self) -> bool:
        return True

    def caveats(self) -> Iterable[str]:
        stand_in = self.reads_lexicon and not self.lexicon
        return [
            *super().caveats(),
            *["TextBlob's word polarities stand in for the sentiment lexicon"] * stand_in,
        ]

    def facts(self) -> Details:
        if not self.reads_lexicon:
            return super().facts()
        return {
            **super().facts(),
            "lexicon": file_digest(self.lexicon) if self.lexicon else version("textblob"),
        }

    def check(self, task: Task) -> None:
        from absa_bench_plugins.mabsa.more_data import read_lexicon

        super().check(task)
        if self.lexicon:
            read_lexicon(self.lexicon)
