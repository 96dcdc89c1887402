extends: wang2024/common.yaml
published: wang2024/published-table4.yaml
description: Table 4 of Wang et al. 2024, other ways to learn from the pool.
datasets: [lap14, rest14, books, clothing]
systems:
  - {name: FT-CP, head: tagger}
  - {name: FSGPT, head: fsgpt}
  - {name: FS-ABSA, head: fs-absa}
  - {name: ADD, head: tagger, augment: add}
  - {name: DELETE, head: tagger, augment: delete}
  - {name: SWAP, head: tagger, augment: swap}
  - {head: icl, llm: reader, shots: 4, retriever: multi-perspective}
