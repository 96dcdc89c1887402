"""The file formats of the field, and spreadsheets."""

from absa_bench import hookimpl


@hookimpl
def absa_bench_readers() -> dict[str, str]:
    return {
        "jsonl": f"{__name__}.json_forms:JsonLines",
        "memd": f"{__name__}.json_forms:Memd",
        "aom": f"{__name__}.json_forms:Aom",
        "semeval": f"{__name__}.semeval:SemEval",
        "three-line": f"{__name__}.placeholders:ThreeLine",
        "tombert": f"{__name__}.placeholders:TomBert",
        "hashes": f"{__name__}.tuples:Hashes",
        "acos": f"{__name__}.tuples:Acos",
        "atepc": f"{__name__}.pyabsa:Atepc",
        "inference": f"{__name__}.pyabsa:Inference",
        "table": f"{__name__}.table:Spreadsheet",
    }
