"""What 16 bits change: against float32, and between cells run alone and in a grid."""

from statistics import fmean

import workloads
from engines import first_lines, logprobs, our_engine


def measure(options):
    cells = workloads.grid_cells(options.dataset, options.size)
    prompts = [prompt for cell in cells for prompt in cell]
    pairs = workloads.pool_pairs(options.dataset, 12)
    exact = our_engine(options, "float32", packing=False)
    texts, scores = first_lines(exact, prompts), logprobs(exact, pairs)
    del exact  # A large model fits only once.
    report = {"prompts": len(prompts), "pairs": len(pairs)}
    for name, packing in {"packed": True, "padded": False}.items():
        answer = our_engine(options, packing=packing)
        together = first_lines(answer, prompts)
        alone = [text for cell in cells for text in first_lines(answer, cell)]
        errors = [abs(found - wanted) for found, wanted in zip(logprobs(answer, pairs), scores, strict=True)]
        del answer
        report[name] = {
            "differ_from_float32": sum(map(str.__ne__, together, texts, strict=True)),
            "differ_alone": sum(map(str.__ne__, together, alone, strict=True)),
            "mean_logprob_error": round(fmean(errors), 4),
        }
    return report
