extends: wang2024/common.yaml
published: wang2024/published-table3.yaml
description: Table 3 of Wang et al. 2024, seven retrievers beside a fine-tuned BERT.
datasets: [lap14, rest14, books, clothing]
systems:
  - {name: FT-ALL, head: full-tagger}
  - {name: FT-CP, head: tagger}
  - head: icl
    llm: reader
    shots: [2, 4]
    retriever: [random, bm25, bert-pt, instructor, epr, udr, multi-perspective]
