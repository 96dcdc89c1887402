"""The leaderboard as a page, as tables for documents, as data, and as figures."""

from absa_bench import hookimpl


@hookimpl
def absa_bench_formats() -> dict[str, str]:
    return {
        "html": f"{__name__}.html.page:Page",
        "md": f"{__name__}.markdown:Markdown",
        "tex": f"{__name__}.latex:Latex",
        "csv": f"{__name__}.records:Csv",
        "json": f"{__name__}.records:Json",
        "pdf": f"{__name__}.figures:Pdf",
        "svg": f"{__name__}.figures:Svg",
    }
