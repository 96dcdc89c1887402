from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, cast

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from absa_bench import Context, Details, Query, SpecPath
from absa_bench_plugins.mabsa.more_data import Annotations, blank_images, fingerprint, read_pretraining
from absa_bench_plugins.mabsa.options import PostHead, WithImages, WithLexicon, WithParses, WithRelations
from absa_bench_plugins.mabsa.rationales import Rationales, WithRationales, problems
from absa_bench_plugins.toolkit.checkpoints import ModelName
from absa_bench_plugins.toolkit.fine_tuned import Learner
from absa_bench_plugins.toolkit.trained import Share

if TYPE_CHECKING:
    from absa_bench_plugins.mabsa.pointer.learner import Pointing


class PointerHead(PostHead):
    needs = "an encoder-decoder"

    model: ModelName = "facebook/bart-base"
    epochs: PositiveInt = 35
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 7e-5
    max_grad_norm: PositiveFloat | None = None
    max_grad_value: PositiveFloat | None = 5.0
    beams: PositiveInt = 4
    """Of the search."""
    pointer_mlp: bool = True
    """Pass the encoder's states through a two-layer network before pointing at them."""

    def learner(self, examples: Sequence[Query], context: Context) -> Learner:
        from absa_bench_plugins.mabsa.pointer.learner import Pointing

        return Pointing(self, examples, context)


class Bart(PointerHead):
    """BART on the text alone, writing each aspect's start, end and polarity (Yan et al. 2021)."""

    epochs: PositiveInt = 50
    learning_rate: PositiveFloat = 5e-5
    warmup: Share = 0.01
    weight_decay: NonNegativeFloat = 0.01


class VLP(PointerHead, WithImages, WithLexicon):
    """VLP-MABSA (Ling et al. 2022): BART over an image's vectors and the text, pre-trained on other posts."""

    pretraining: SpecPath | None = None
    """JSON Lines of posts: a text and an image, and optionally its `aspects` and its overall `sentiment`."""
    pretraining_images: SpecPath | None = None
    """The folder of their images; by default the file's own."""
    pretraining_epochs: PositiveInt = 41
    """Passes over them for each task."""
    pretraining_rate: PositiveFloat = 1e-5
    """The learning rate of that stage."""

    @property
    def reads_lexicon(self) -> bool:
        return self.pretraining is not None

    @property
    def posts(self) -> list[tuple[Query, Annotations]]:
        return read_pretraining(self.pretraining, self.pretraining_images) if self.pretraining else []

    def caveats(self) -> Iterable[str]:
        posts, lacking = self.posts, ["masked-region", "adjective-noun"]
        lacking += ["aspect-opinion"] * all(row.aspects is None for _, row in posts)
        lacking += ["sentiment"] * all(row.sentiment is None for _, row in posts)
        stage = f"no {' or '.join(lacking)} task" if posts else "no pre-training"
        grid = self.image_encoder and self.image_encoder.use == "resnet"
        reduced = f"reduced ({stage}{'; grid features, not regions' if grid else ''})"
        return [*super().caveats(), reduced, *blank_images(posts, "pre-training")]

    def outside_data(self) -> Iterable[Query]:
        return [query for query, _ in self.posts]

    def facts(self) -> Details:
        return {**super().facts(), **({"pretraining": fingerprint(self.posts)} if self.pretraining else {})}

    def prepare(self, learner: Learner, context: Context) -> Details:
        from absa_bench_plugins.mabsa.pointer.pretraining import pretrain_vlp

        return pretrain_vlp(self, cast("Pointing", learner), context)


class AspectOriented(PointerHead, WithRelations, WithParses, WithLexicon):
    """The options of AoM's two modules."""

    relation_epochs: PositiveInt = 61
    """Passes over the relation data."""
    relation_rate: PositiveFloat = 1e-5
    """The learning rate of the relation stage."""
    by_position: bool = False
    """Let the attention to nouns depend on the position. As published, it is the same everywhere."""

    @property
    def has_modules(self) -> bool:
        return True

    @property
    def parses(self) -> bool:
        return self.has_modules

    @property
    def reads_lexicon(self) -> bool:
        return self.has_modules

    @property
    def lacks_relations(self) -> bool:
        return self.has_modules and not (self.relations and self.image_encoder)

    def prepare(self, learner: Learner, context: Context) -> Details:
        from absa_bench_plugins.mabsa.pointer.pretraining import pretrain_aspect_attention

        return pretrain_aspect_attention(self, cast("Pointing", learner), context)


class AoM(AspectOriented):
    """AoM (Zhou et al. 2023): BART over image and text, with attention to nouns and a graph network."""

    learning_rate: PositiveFloat = 7.5e-5


class LRSA(AspectOriented, WithRationales):
    """LRSA (Cao et al. 2024): BART over an image, the text, and what an LLM says of each.

        <img> image </img> <s> text </s> <bol> image rationale <eol> <bol> text rationale <eol>

    The decoder attends to all of it, and points only into the text. The paper does not say how the image's
    and the text's states are updated in between: `backbone` and `dual_attention` are our reconstruction.
    """

    needs_images = False

    backbone: Literal["aom", "vlp"] = "aom"
    """aom applies AoM's two modules to the image and the text; vlp leaves them as they are."""
    fusion: Literal["concat", "dual_attention"] = "concat"
    """dual_attention first lets the image and the text each attend to its own rationale."""
    rationale_length: PositiveInt = 128
    """The most tokens of a rationale that are read."""
    pointer_mlp: bool = False

    @property
    def has_modules(self) -> bool:
        return self.backbone == "aom"

    def prepare(self, learner: Learner, context: Context) -> Details:
        rationales: Rationales = cast("Pointing", learner).rationales
        counts = Counter(problem for own in rationales.values() for problem in problems(own))
        return {**super().prepare(learner, context), "rationale_problems": dict(counts)}
