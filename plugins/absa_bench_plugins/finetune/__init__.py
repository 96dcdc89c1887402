"""Heads that fine-tune a model on the labels: a tagger, and two that write their answer."""

from absa_bench import hookimpl


@hookimpl
def absa_bench_heads() -> dict[str, str]:
    return {
        "tagger": f"{__name__}.tagger:Tagger",
        "fsgpt": f"{__name__}.fsgpt:FSGPT",
        "fs-absa": f"{__name__}.fs_absa:FSABSA",
    }
