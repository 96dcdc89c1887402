"""Heads that fine-tune on the labels: taggers, two that write their answer, and the recommended one."""

from absa_bench import hookimpl
from absa_bench_plugins.toolkit.trials import ENCODER, Trials


@hookimpl
def absa_bench_heads() -> dict[str, str]:
    return {
        "tagger": f"{__name__}.tagger:Tagger",
        "committee": f"{__name__}.committee:Committee",
        "entailment": f"{__name__}.entailment:Entailment",
        "recommended": f"{__name__}.recommended:Recommended",
        "self-trained": f"{__name__}.self_trained:SelfTrained",
        "fsgpt": f"{__name__}.fsgpt:FSGPT",
        "fs-absa": f"{__name__}.fs_absa:FSABSA",
    }


@hookimpl
def absa_bench_trials() -> Trials:
    tagger = ENCODER | {"steps": 2}
    part = {"use": "tagger", **tagger}
    return {
        "tagger": tagger,
        "committee": {"first": part, "second": part | {"adapted_layers": 1, "dtype": "float32"}},
        "entailment": {"aspects": part, "steps": 1, "dtype": "float32"},
        "recommended": {"aspects": part, "steps": 1, "dtype": "float32"},
        "self-trained": tagger | {"teacher": part},
        "fsgpt": {"model": "distilbert/distilgpt2", "epochs": 1, "max_tokens": 8},
        "fs-absa": {"model": "google-t5/t5-small", "adaptation_steps": 1, "epochs": 1, "max_length": 24},
    }
