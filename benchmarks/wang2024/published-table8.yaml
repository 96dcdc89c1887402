# Precision, recall and F1, as printed.
source: Wang et al. 2024, Table 8
rows:
  - only: {instruction: TI-1, format: DF-1}
    model: LLaMA-13B
    scores: {rest14: [63.93, 61.30, 62.59], clothing: [56.69, 52.92, 54.74]}
  - only: {instruction: TI-1, format: DF-2}
    model: LLaMA-13B
    scores: {rest14: [63.32, 59.24, 61.21], clothing: [55.83, 53.45, 54.61]}
  - only: {instruction: TI-2, format: DF-1}
    model: LLaMA-13B
    scores: {rest14: [63.85, 58.89, 61.27], clothing: [55.84, 52.12, 53.92]}
  - only: {instruction: TI-2, format: DF-2}
    model: LLaMA-13B
    scores: {rest14: [61.99, 58.89, 60.40], clothing: [58.52, 54.78, 56.59]}
