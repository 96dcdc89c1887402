# Precision, recall and F1, as printed.
source: Wang et al. 2024, Table 5
rows:
  - only: {system: full}
    model: LLaMA-13B
    scores: {rest14: [63.93, 61.30, 62.59], clothing: [56.69, 52.92, 54.74]}
  - only: {system: w/o OS}
    model: LLaMA-13B
    scores: {rest14: [61.93, 58.89, 60.37], clothing: [55.83, 51.83, 53.75]}
  - only: {system: w/o SR}
    model: LLaMA-13B
    scores: {rest14: [63.44, 59.24, 61.27], clothing: [57.01, 52.15, 54.48]}
  - only: {system: w/o AS}
    model: LLaMA-13B
    scores: {rest14: [62.48, 58.80, 60.58], clothing: [55.61, 52.21, 53.86]}
  - only: {system: w/o TI}
    model: LLaMA-13B
    scores: {rest14: [59.37, 59.42, 59.40], clothing: [49.07, 49.46, 49.27]}
