extends: wang2024/common.yaml
description: Figure 2 of Wang et al. 2024, F1 against the number of demonstrations.
systems:
  - head: icl
    llm: reader
    retriever: [random, bm25, epr, multi-perspective]
    shots: [1, 2, 4, 8, 12, 16]
profiles:
  smoke: {pool: 16, limit: 2}
