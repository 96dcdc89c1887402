import re

from pydantic import Field

from absa_bench import Leaderboard
from absa_bench_plugins.formats.printed import Metric, PrintedTable

_STYLES = {"best": "textbf", "second": "underline", "raised": "textsuperscript", "quoted": "textit"}
_NAMED = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
}
_NAMED |= {"|": "textbar", "†": "dag", "±": "textpm", "–": "textendash", "`": "textasciigrave"}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi"
_MATHS = dict(zip("αβγδεζηθικλμνξπρστφχψω", [*_GREEK.split(), "psi", "omega"], strict=True))
_MATHS |= {"Δ": "Delta", "Σ": "Sigma", "≥": "geq", "≤": "leq", "≈": "approx", "≠": "neq", "∞": "infty"}
_ESCAPES = str.maketrans(
    {char: f"\\{name}{{}}" for char, name in _NAMED.items()}
    | {char: f"$\\{name}$" for char, name in _MATHS.items()}
    | {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # After \\ or a rule, these would be read as its arguments.
    | {'"': "''"}
)


class Latex(PrintedTable):
    """A booktabs table to paste into a paper, which needs the packages booktabs and graphicx."""

    metrics: list[Metric] = Field(["precision", "recall", "f1"], min_length=1)
    intervals: bool = False
    quoted: bool = False

    def text(self, plain: str) -> str:
        return re.sub(r"-(?=-)", "-{}", re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", plain).translate(_ESCAPES))

    def styled(self, markup: str, style: str) -> str:
        return f"{{\\scriptsize {markup}}}" if style == "small" else f"\\{_STYLES[style]}{{{markup}}}"

    def render(self, board: Leaderboard) -> str:
        headings = [list(self.headings(board, column).values()) for column in board.columns]
        width = sum(map(len, headings))
        names, rules, first = [], [], 2
        for column, own in zip(board.columns, headings, strict=True):
            names.append(f"\\multicolumn{{{len(own)}}}{{c}}{{{self.column_name(column)}}}")
            rules.append(f"\\cmidrule(lr){{{first}-{first + len(own) - 1}}}")
            first += len(own)
        body = []
        for section, rows in self.sections(board):
            title = [f"\\multicolumn{{{width + 1}}}{{l}}{{\\textit{{{section}}}}}"]
            body += ["\\midrule", *map(_line, [title] * bool(section) + rows)]
        notes = (
            self.styled(str(at), "raised") + self.text(note) for at, note in enumerate(board.notes, start=1)
        )
        lines = [
            "% Needs \\usepackage{booktabs,graphicx}",
            "\\begin{table*}[t]",
            "\\centering\\small",
            f"\\caption{{{self.text(board.description or board.title)}}}",
            "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
            f"\\begin{{tabular}}{{l{'c' * width}}}",
            "\\toprule",
            _line(["", *names]),
            "".join(rules),
            _line(["System", *(heading for own in headings for heading in own)]),
            *body,
            "\\bottomrule",
            "\\end{tabular}}",
            "\\par\\smallskip\\parbox{\\linewidth}{\\scriptsize",
            self.legend(board),
            *notes,
            "}",
            "\\end{table*}",
        ]
        return "\n".join(lines) + "\n"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + " \\\\"
