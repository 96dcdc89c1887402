"""Executors: this process, or a Ray cluster."""

from absa_bench import hookimpl


@hookimpl
def absa_bench_executors() -> dict[str, str]:
    return {"local": f"{__name__}.local:Local", "ray": f"{__name__}.ray_cluster:Ray"}
