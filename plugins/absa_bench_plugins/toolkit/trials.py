"""Small models, for the hook `absa_bench_trials`."""

from typing import Any

Trials = dict[str, dict[str, Any]]

ENCODER = {"model": "sentence-transformers/all-MiniLM-L6-v2"}
CAUSAL = {"model": "HuggingFaceTB/SmolLM2-135M", "dtype": "float32", "max_tokens": 8}
LLM = {"use": "transformers", **CAUSAL}
