# Precision, recall and F1, as printed.
source: Wang et al. 2024, Table 6
rows:
  - only: {llm: smaller, retriever: random}
    model: LLaMA-7B
    scores: {rest14: [47.73, 47.18, 47.46], clothing: [30.82, 31.64, 31.23]}
  - only: {llm: smaller, retriever: bm25}
    model: LLaMA-7B
    scores: {rest14: [52.94, 55.40, 54.14], clothing: [43.03, 46.01, 44.47]}
  - only: {llm: smaller, retriever: epr}
    model: LLaMA-7B
    scores: {rest14: [48.77, 49.77, 49.27], clothing: [36.65, 43.08, 39.60]}
  - only: {llm: smaller, retriever: multi-perspective}
    model: LLaMA-7B
    scores: {rest14: [54.86, 57.90, 56.34], clothing: [47.13, 50.26, 48.64]}
  - only: {llm: middle, retriever: random}
    model: LLaMA-13B
    scores: {rest14: [60.02, 50.84, 55.05], clothing: [37.86, 34.04, 35.85]}
  - only: {llm: middle, retriever: bm25}
    model: LLaMA-13B
    scores: {rest14: [62.45, 58.71, 60.52], clothing: [52.99, 49.46, 51.16]}
  - only: {llm: middle, retriever: epr}
    model: LLaMA-13B
    scores: {rest14: [60.20, 53.52, 56.66], clothing: [48.22, 43.35, 45.65]}
  - only: {llm: middle, retriever: multi-perspective}
    model: LLaMA-13B
    scores: {rest14: [63.93, 61.30, 62.59], clothing: [56.69, 52.92, 54.74]}
  - only: {llm: larger, retriever: random}
    model: LLaMA-30B
    scores: {rest14: [61.91, 52.01, 56.94], clothing: [40.83, 39.09, 39.94]}
  - only: {llm: larger, retriever: bm25}
    model: LLaMA-30B
    scores: {rest14: [64.93, 60.23, 62.49], clothing: [48.55, 49.20, 48.87]}
  - only: {llm: larger, retriever: epr}
    model: LLaMA-30B
    scores: {rest14: [64.03, 56.47, 60.01], clothing: [45.65, 43.35, 44.47]}
  - only: {llm: larger, retriever: multi-perspective}
    model: LLaMA-30B
    scores: {rest14: [69.33, 63.44, 66.26], clothing: [54.41, 52.39, 53.38]}
