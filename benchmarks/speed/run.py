"""Time absa-bench beside its peers, and print one JSON object. docs/performance.md has the commands.

Every contestant runs in a fresh process, on the same work, after loading and a short warm-up. With several
rounds they take turns, and each is credited with its best time.
"""

import argparse
import json
import multiprocessing
import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import accuracy
import commands
import engines
import labelling
import planning
import pointer
import reports
import training
import workloads


def race(contestants, rounds, *work):
    """Each contestant returns its seconds and its answers."""
    report, answers = {}, {}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds, answers[name], peaks = process.submit(_measured, contestant, *work).result()
            print(f"{name}: {seconds:.1f} s", file=sys.stderr)
            report.setdefault(name, {"seconds": [], **peaks})["seconds"].append(round(seconds, 2))
    for entry in report.values():
        entry["times_ours"] = round(min(entry["seconds"]) / min(report["absa-bench"]["seconds"]), 2)
    return report, answers


def _measured(contestant, *work):
    os.dup2(2, 1)  # Peers print.
    seconds, answers = contestant(*work)
    peaks = {"peak_gb": int(_proc("self/status", "VmHWM").split()[0]) * 1024}
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        peaks["peak_gpu_gb"] = torch.cuda.max_memory_allocated()
    return seconds, answers, {name: round(peak / 1e9, 2) for name, peak in peaks.items()}


def _proc(file, field):
    return re.search(rf"{field}\s*:\s*(.*)", Path("/proc", file).read_text())[1]


def _chosen(contestants, options):
    return {name: each for name, each in contestants.items() if name.split()[0] not in options.without}


def _lm_eval(contestant, batch_sizes):
    return {f"lm-eval batch {size}": partial(contestant, size) for size in batch_sizes}


def generate(options):
    prompts = workloads.grid_prompts(options.dataset, options.size)
    if "openvino" not in options.without:
        from to_gguf import convert

        convert(options.model, engines.gguf_file())
    contestants = {"absa-bench": engines.ours_generate, "openvino": engines.openvino_generate}
    contestants |= _lm_eval(engines.lm_eval_generate, options.lm_eval_batch or [16])
    report, answers = race(_chosen(contestants, options), options.rounds, options, prompts)
    for name, texts in answers.items():
        report[name]["same_as_ours"] = sum(map(str.__eq__, texts, answers["absa-bench"], strict=True))
    return {"prompts": len(prompts), **report}


def score(options):
    pairs = workloads.pool_pairs(options.dataset, options.size)
    contestants = {"absa-bench": engines.ours_score} | _lm_eval(
        engines.lm_eval_score, options.lm_eval_batch or [4]
    )
    report, answers = race(_chosen(contestants, options), options.rounds, options, pairs)
    for name, scores in answers.items():
        gaps = [abs(theirs - ours) for theirs, ours in zip(scores, answers["absa-bench"], strict=True)]
        report[name]["median_gap_to_ours"] = round(median(gaps), 3)
    return {"pairs": len(pairs), **report}


def train(options):
    return race(_chosen(training.TRAINERS, options), options.rounds, options)[0]


def point(options):
    trained = race(pointer.contestants(decoding=False), options.rounds, options.size)[0]
    decoded, answers = race(pointer.contestants(decoding=True), options.rounds, options.size)
    decoded["plain"]["same_as_ours"] = sum(map(tuple.__eq__, *answers.values(), strict=True))
    return {"training": trained, "decoding": decoded, "aspects": sum(map(len, answers["absa-bench"]))}


def predict(options):
    labelling.prepare(options)
    return race({"absa-bench": labelling.ours, "pipeline": labelling.pipeline}, options.rounds, options)[0]


WORK = {
    "generate": generate,
    "score": score,
    "train": train,
    "pointer": point,
    "predict": predict,
    "resume": labelling.resume,
    "report": reports.measure,
    "plan": planning.measure,
    "accuracy": accuracy.measure,
    "api": commands.api,
    "startup": commands.startup,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=WORK)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument(
        "--device", default="cpu", choices=["cpu", "cuda"], help="for generate, score, train and accuracy"
    )
    parser.add_argument("--dtype", default="bfloat16", choices=["bfloat16", "float32"], help="of an LLM")
    parser.add_argument("--encoder", default="google-bert/bert-base-uncased", help="for train")
    parser.add_argument("--max-tokens", type=int, default=80, help="of a reply")
    parser.add_argument("--openvino-tokens", type=int, default=1024, metavar="BATCHED_TOKENS")
    parser.add_argument("--dataset", default="rest14")
    parser.add_argument(
        "--size",
        type=int,
        default=100,
        help="test sentences, pool examples, rows to label, systems to report or cells to plan",
    )
    parser.add_argument("--steps", type=int, default=250, help="of the tagger for predict and resume")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--lm-eval-batch", nargs="+", type=int, metavar="SIZE")
    parser.add_argument("--without", nargs="+", default=[], metavar="PEER")
    options = parser.parse_args()
    os.environ["CI"] = "true"  # Turns off OpenVINO's usage reporting.
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ABSA_BENCH_CACHE"] = scratch
        result = WORK[options.work](options)
    libraries = ("torch", "transformers", "lm_eval", "openvino_genai")
    versions = {name: version(name) for name in libraries if find_spec(name)}
    machine = {"cpu": _proc("cpuinfo", "model name"), "cores": os.cpu_count()}
    if options.device != "cpu":
        import torch

        machine["gpu"] = torch.cuda.get_device_name(options.device)
    print(json.dumps({"options": vars(options), "result": result, "machine": machine, "versions": versions}))


if __name__ == "__main__":
    main()
