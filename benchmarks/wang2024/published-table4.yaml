# Precision, recall and F1, as printed.
source: Wang et al. 2024, Table 4
rows:
  - only: {system: FT-CP}
    scores: {lap14: [13.95, 13.75, 13.85], rest14: [35.87, 38.06, 36.84], books: [39.65, 29.19, 33.64], clothing: [46.83, 48.13, 47.47]}
  - only: {system: FSGPT}
    scores: {lap14: [26.57, 30.22, 28.27], rest14: [39.87, 42.90, 41.34], books: [42.72, 32.20, 36.72], clothing: [47.92, 49.06, 48.48]}
  - only: {system: FS-ABSA}
    scores: {lap14: [29.33, 34.54, 31.77], rest14: [48.17, 48.62, 48.39], books: [41.23, 41.08, 41.15], clothing: [49.30, 50.45, 49.86]}
  - only: {system: ADD}
    scores: {lap14: [27.31, 32.97, 29.87], rest14: [42.15, 49.21, 45.42], books: [37.21, 37.70, 37.45], clothing: [51.44, 54.05, 53.72]}
  - only: {system: DELETE}
    scores: {lap14: [28.57, 34.22, 31.14], rest14: [42.81, 49.21, 45.80], books: [40.14, 40.22, 40.18], clothing: [47.79, 54.86, 51.11]}
  - only: {system: SWAP}
    scores: {lap14: [29.50, 34.22, 31.69], rest14: [43.19, 50.29, 46.48], books: [40.95, 40.48, 40.71], clothing: [49.64, 53.52, 51.51]}
  - only: {retriever: multi-perspective, shots: 4}
    model: LLaMA-13B
    scores: {lap14: [51.98, 49.21, 50.56], rest14: [63.93, 61.30, 62.59], books: [47.41, 42.27, 44.69], clothing: [56.69, 52.92, 54.74]}
