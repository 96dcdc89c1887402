# Precision, recall and F1, as printed.
source: Wang et al. 2024, Table 3
rows:
  - only: {system: FT-ALL}
    scores: {lap14: [58.37, 62.95, 60.57], rest14: [69.82, 75.65, 72.62], books: [58.67, 63.89, 61.17], clothing: [68.66, 75.94, 72.12]}
  - only: {system: FT-CP}
    scores: {lap14: [13.95, 13.75, 13.85], rest14: [35.87, 38.06, 36.84], books: [39.65, 29.19, 33.64], clothing: [46.83, 48.13, 47.47]}
  - only: {retriever: random, shots: 2}
    model: LLaMA-13B
    scores: {lap14: [38.88, 34.01, 36.28], rest14: [52.21, 44.23, 47.89], books: [24.02, 20.78, 22.28], clothing: [30.61, 28.98, 29.78]}
  - only: {retriever: bm25, shots: 2}
    model: LLaMA-13B
    scores: {lap14: [44.76, 40.17, 42.33], rest14: [55.58, 52.45, 53.97], books: [30.54, 27.88, 29.15], clothing: [36.68, 35.90, 36.29]}
  - only: {retriever: bert-pt, shots: 2}
    model: LLaMA-13B
    scores: {lap14: [42.78, 38.55, 40.56], rest14: [51.76, 51.02, 51.39], books: [25.92, 22.38, 24.02], clothing: [36.61, 34.57, 35.56]}
  - only: {retriever: instructor, shots: 2}
    model: LLaMA-13B
    scores: {lap14: [42.33, 38.08, 40.09], rest14: [54.95, 54.06, 54.50], books: [30.58, 27.70, 29.07], clothing: [35.93, 34.21, 35.10]}
  - only: {retriever: epr, shots: 2}
    model: LLaMA-13B
    scores: {lap14: [40.58, 34.79, 37.46], rest14: [55.71, 50.13, 52.77], books: [26.73, 23.26, 24.88], clothing: [33.87, 32.97, 33.42]}
  - only: {retriever: udr, shots: 2}
    model: LLaMA-13B
    scores: {lap14: [40.12, 38.01, 39.03], rest14: [55.81, 52.37, 53.51], books: [28.98, 25.61, 27.19], clothing: [34.88, 34.21, 34.54]}
  - only: {retriever: multi-perspective, shots: 2}
    model: LLaMA-13B
    scores: {lap14: [46.44, 43.52, 44.93], rest14: [58.96, 56.12, 57.50], books: [38.86, 35.34, 37.02], clothing: [43.75, 42.81, 43.28]}
  - only: {retriever: random, shots: 4}
    model: LLaMA-13B
    scores: {lap14: [49.06, 41.06, 44.70], rest14: [60.02, 50.84, 55.05], books: [33.76, 27.88, 30.54], clothing: [37.86, 34.04, 35.85]}
  - only: {retriever: bm25, shots: 4}
    model: LLaMA-13B
    scores: {lap14: [51.18, 45.29, 48.19], rest14: [62.45, 58.71, 60.52], books: [36.80, 33.92, 35.30], clothing: [52.99, 49.46, 51.16]}
  - only: {retriever: bert-pt, shots: 4}
    model: LLaMA-13B
    scores: {lap14: [44.75, 43.26, 45.39], rest14: [58.78, 57.10, 57.93], books: [34.18, 28.59, 31.14], clothing: [41.66, 39.89, 40.76]}
  - only: {retriever: instructor, shots: 4}
    model: LLaMA-13B
    scores: {lap14: [50.88, 45.14, 47.84], rest14: [59.15, 57.46, 58.29], books: [38.69, 33.74, 36.05], clothing: [49.70, 45.47, 47.50]}
  - only: {retriever: epr, shots: 4}
    model: LLaMA-13B
    scores: {lap14: [50.38, 41.22, 45.34], rest14: [60.20, 53.52, 56.66], books: [33.67, 28.95, 31.13], clothing: [48.22, 43.35, 45.65]}
  - only: {retriever: udr, shots: 4}
    model: LLaMA-13B
    scores: {lap14: [49.68, 44.41, 46.88], rest14: [58.34, 56.25, 57.27], books: [35.90, 31.16, 33.36], clothing: [49.01, 44.83, 46.82]}
  - only: {retriever: multi-perspective, shots: 4}
    model: LLaMA-13B
    scores: {lap14: [51.98, 49.21, 50.56], rest14: [63.93, 61.30, 62.59], books: [47.41, 42.27, 44.69], clothing: [56.69, 52.92, 54.74]}
