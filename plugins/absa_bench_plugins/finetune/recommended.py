from absa_bench import Head
from absa_bench_plugins.finetune.committee import Committee
from absa_bench_plugins.finetune.entailment import Entailment


class Recommended(Entailment):
    """Our choice for about 100 labelled English sentences: `entailment` on a `committee`'s aspects."""

    aspects: Head = Committee(use="committee")
