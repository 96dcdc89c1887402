"""Results as one self-contained page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from absa_bench.reporting.results import Results
from absa_bench.reporting.table import METRICS, tabulate


def render_html(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        results=results, table=tabulate(results), metrics=METRICS
    )
