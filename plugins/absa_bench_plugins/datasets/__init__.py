"""Datasets: the papers', a bundled demo, and users' own files."""

from pathlib import Path

from absa_bench import hookimpl
from absa_bench_plugins.toolkit.trials import Trials


@hookimpl
def absa_bench_datasets() -> dict[str, str]:
    return {
        "lap14": f"{__name__}.semeval14:Lap14",
        "rest14": f"{__name__}.semeval14:Rest14",
        "books": f"{__name__}.memd:Books",
        "clothing": f"{__name__}.memd:Clothing",
        "twitter2015": f"{__name__}.twitter:Twitter2015",
        "twitter2017": f"{__name__}.twitter:Twitter2017",
        "aste-lap14": f"{__name__}.tuples:AsteLap14",
        "asqp-rest15": f"{__name__}.tuples:AsqpRest15",
        "asqp-rest16": f"{__name__}.tuples:AsqpRest16",
        "acos-rest16": f"{__name__}.tuples:AcosRest16",
        "picture-demo": f"{__name__}.picture_demo:PictureDemo",
        "demo": f"{__name__}.files:Demo",
        "files": f"{__name__}.files:Files",
    }


@hookimpl
def absa_bench_trials() -> Trials:
    return {"files": {"file": str(Path(__file__).with_name("demo") / "dev.jsonl")}}
