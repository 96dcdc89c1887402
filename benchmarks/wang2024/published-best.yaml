# Precision, recall and F1 of the multi-perspective retriever at 4 shots, as printed.
source: Wang et al. 2024, Table 3, its best system with 100 labels
rows:
  - only: {head: recommended}
    model: LLaMA-13B
    scores: {lap14: [51.98, 49.21, 50.56], rest14: [63.93, 61.30, 62.59], books: [47.41, 42.27, 44.69], clothing: [56.69, 52.92, 54.74]}
