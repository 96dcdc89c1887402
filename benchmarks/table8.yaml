extends: wang2024/common.yaml
published: wang2024/published-table8.yaml
description: Table 8 of Wang et al. 2024, two task instructions by two demonstration formats.
systems:
  - head: icl
    llm: reader
    shots: 4
    retriever: multi-perspective
    instruction: [TI-1, TI-2]
    format: [DF-1, DF-2]
