"""Keep the docs equal to the results in benchmarks/results, and to the options classes.

    python benchmarks/publish.py                       rewrite what is generated
    python benchmarks/publish.py RUN_DIR table3/NAME   first add that run's results, without paths or times

A page asks for figures with `<!-- figures: FUNCTION ARGUMENT... -->`, and ends them with `<!-- end -->`.
"""

import hashlib
import io
import json
import re
import shutil
import sys
from collections import defaultdict
from itertools import groupby
from pathlib import Path

from PIL import Image, PngImagePlugin

import absa_bench

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks/results"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCREENSHOT = ROOT / "docs/leaderboard.png"
SCHEMA = ROOT / "docs/spec.schema.json"
ABSOLUTE_PATH = re.compile(r'"/(?:[^"/]+/)+([^"/]+)"')
_CELL_SECONDS = re.compile(r'"seconds": \{[^{}]*\}')

_OTHER_WORK = {
    "train": "two multi-perspective training steps of BERT-base take {absa-bench[seconds][0]:.1f} s. A"
    " bfloat16 loop padded to the longest takes {plain[times_ours]}× that, and the authors' recipe"
    " (float32, padded to 128) {authors[times_ours]}×",
    "pointer": "19 training steps of `bart` on Twitter2015 take {training[absa-bench][seconds][0]:.1f} s,"
    " and a padded float32 loop {training[plain][times_ours]}× that. Decoding with 4 beams takes"
    " {decoding[absa-bench][seconds][0]:.1f} s, and a search without a cache"
    " {decoding[plain][times_ours]}× that",
    "api": "a whole `run` of {requests:,} requests, with 1 s of latency and 64 at once, reaches"
    " {share_of_ideal:.0%} of the ideal rate",
    "startup": "`--help` takes {help} s. The 599-prompt grid takes {first_run:.0f} s from the command line,"
    " and {rerun} s to rerun, without importing torch",
    "plan": "a dry run of {cells:,} cells takes {seconds:.1f} s",
    "report": "the page for {cells} cells and {predictions:,} simulated predictions builds in {build:.1f}"
    " s, weighs {megabytes} MB, opens in {open:.1f} s and shows its examples in {examples:.1f} s"
    " more",
    "predict": "a tagger labels a file of that many rows in {absa-bench[seconds][0]:.1f} s. transformers'"
    " default pipeline takes {pipeline[times_ours]}× that",
    "resume": "{rows:,} rows, killed after {resumed:,} and resumed, peak at {peak_gb:.2f} GB; a tenth as"
    " many at {peak_gb_for_a_tenth:.2f} GB",
}
_BLOCK = re.compile(r"(<!-- figures: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def leaderboard(folder, *options):
    return absa_bench.report(RESULTS / folder, format="md", set=options)


def generation(dtype):
    rows = [
        [*_setting(run, "prompts"), _ratio(run["result"], "openvino"), _ratio(run["result"], "lm-eval")]
        for run in _timings("generate", dtype)
        if not run["options"]["without"]
    ]
    return _table(["model", "prompts", "arguments", "ours", "OpenVINO GenAI", "lm-eval"], rows)


def memory():
    rows = [
        [*_setting(run, "prompts")[:3], dtype, f"{run['result']['absa-bench']['peak_gb']:.2f} GB"]
        for dtype in ("bfloat16", "float32")
        for run in _timings("generate", dtype)
        if run["options"]["without"]
    ]
    return _table(["model", "prompts", "arguments", "`--dtype`", "peak memory"], rows)


def scoring():
    rows = [[*_setting(run, "pairs"), _ratio(run["result"], "lm-eval")] for run in _timings("score")]
    return _table(["model", "pairs", "arguments", "ours", "lm-eval"], rows)


def other_work():
    """A line for each run, from the template of its work."""
    rows = [
        [f"`{work} --size {options['size']}{model}`", template.format_map(run["result"])]
        for work, template in _OTHER_WORK.items()
        for run in _timings(work)
        for options in [run["options"]]
        for model in [
            f" --model {options['model']} --steps {options['steps']}" if work in ("predict", "resume") else ""
        ]
    ]
    return _table(["arguments", "result"], rows)


def accuracy():
    (run,) = _timings("accuracy")
    measures = {
        "differ_from_float32": "replies that differ from float32",
        "differ_alone": "replies that differ between a cell alone and in the grid",
        "mean_logprob_error": "mean error of a log-likelihood against float32",
    }
    rows = [
        [text, *(f"{run['result'][path][key]:.2g}" for path in ("packed", "padded"))]
        for key, text in measures.items()
    ]
    return _table(["", "`packed`", "`padded` (plain `generate`)"], rows)


def headline():
    (run,) = [each for each in _timings("generate") if "360M" in each["options"]["model"]][-1:]
    model, prompts, *_ = _setting(run, "prompts")
    openvino, lm_eval = (_ratio(run["result"], peer) for peer in ("openvino", "lm-eval"))
    peers = f"{openvino} the speed of OpenVINO GenAI and {lm_eval} that of lm-eval"
    return f"On two CPU cores in bfloat16, {model} answers a grid of {prompts} prompts at {peers}.\n"


def best_100():
    mean = absa_bench.leaderboard(RESULTS / "best-100").columns[-1].entries
    ours, plain = (mean[system].metrics["f1"] for system in ("recommended", "plain tagger"))
    low, high = mean["recommended"].interval
    return (
        f"Its mean F1 over three seeds is {ours:.1f}, with a 95 % interval of {low:.1f} to {high:.1f}."
        f" A plain RoBERTa tagger has {plain:.1f}.\n"
    )


def source(file):
    return f"```{'toml' if file.endswith('.toml') else 'python'}\n# {file}\n{(ROOT / file).read_text()}```\n"


def components():
    def cell(text):
        return text.replace("|", "\\|")

    parts = []
    for kind, own in groupby(absa_bench.list_components(), lambda each: each.kind):
        parts.append(f"## {kind.replace('_', ' ').capitalize()}s\n".replace("Llm", "LLM"))
        described = {}
        for each in (each for each in own if each.package == "absa-bench"):
            # Options are spelt out once, under the first component that has them as they are here.
            rows, shared = [], defaultdict(list)
            for option in each.options:
                default = "required" if option.required else f"`{json.dumps(option.default)}`"
                row = (f"`{option.name}`", cell(option.type), cell(default), cell(option.help))
                if (first := described.setdefault(row, each.name)) == each.name:
                    rows.append(row)
                else:
                    shared[first].append(row[0])
            parts += [f"### `{each.name}`\n", each.summary + "\n"]
            parts += [_table(["option", "type", "default", "meaning"], rows)] * bool(rows)
            parts += [f"As in `{first}`: {', '.join(names)}.\n" for first, names in shared.items()]
    return "\n".join(parts)


def schema():
    return json.dumps(absa_bench.spec_schema(), separators=(",", ":"), ensure_ascii=False) + "\n"


def calibration():
    worlds = json.loads((RESULTS / "calibration.json").read_text())
    rows = [[name, *(f"{rate:.1f} %" for rate in rates.values())] for name, rates in worlds.items()]
    return _table(
        ["simulated", "intervals that cover", "pairs called different", "tables with a false difference"],
        rows,
    )


def _timings(work, dtype="bfloat16"):
    runs = map(json.loads, (RESULTS / "speed.jsonl").read_text().splitlines())
    wanted = {"work": work, "device": "cpu", "dtype": dtype}
    own = [run for run in runs if wanted.items() <= ({"dtype": "bfloat16"} | run["options"]).items()]
    return sorted(own, key=lambda run: (run["options"]["model"], run["options"]["size"]))


def _setting(run, unit):
    options, result = run["options"], run["result"]
    arguments = [
        options["work"],
        "--size",
        options["size"],
        *["--rounds", options["rounds"]] * (options["rounds"] > 1),
    ]
    for name in ("lm_eval_batch", "without"):
        arguments += [f"--{name.replace('_', '-')}", *options[name]] if options[name] else []
    seconds = min(result["absa-bench"]["seconds"])
    return (
        options["model"].split("/")[1],
        f"{result[unit]:,}",
        f"`{' '.join(map(str, arguments))}`",
        f"{seconds:.1f} s",
    )


def _ratio(result, peer):
    return f"{min(entry['times_ours'] for name, entry in result.items() if name.startswith(peer)):.2f}×"


def _table(headings, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def refreshed(page):
    def block(found):
        name, *arguments = found[2].split()
        return found[1] + globals()[name](*arguments) + found[3]

    return _BLOCK.sub(block, page.read_text(encoding="utf-8"))


def screenshot_subject():
    """A digest of the figures that the screenshot shows. The file carries it."""
    return hashlib.sha256(leaderboard("table3").encode()).hexdigest()


def take_screenshot():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1400, "height": 600}
        )
        page.set_content(absa_bench.report(RESULTS / "table3"))
        legend = page.locator("[data-view=leaderboard] .legend").bounding_box()
        area = {"x": 0, "y": 0, "width": 1400, "height": legend["y"] + legend["height"] + 12}
        image = Image.open(io.BytesIO(page.screenshot(full_page=True, clip=area)))
    details = PngImagePlugin.PngInfo()
    details.add_text("subject", screenshot_subject())
    image.save(SCREENSHOT, pnginfo=details, optimize=True)


def keep(run, name):
    """Without its cells' times: long runs share the machine, and `speed/` measures on an idle one."""
    target = RESULTS / f"{name}.json"
    target.parent.mkdir(exist_ok=True)
    content = Path(run, "results.json").read_text(encoding="utf-8")
    content = _CELL_SECONDS.sub('"seconds": {}', content)
    target.write_text(ABSOLUTE_PATH.sub(r'"\1"', content), encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:]:
        keep(*sys.argv[1:])
    for page in PAGES:
        page.write_text(refreshed(page), encoding="utf-8")
    SCHEMA.write_text(schema(), encoding="utf-8")
    if not (SCREENSHOT.exists() and Image.open(SCREENSHOT).info.get("subject") == screenshot_subject()):
        take_screenshot()
