extends: wang2024/common.yaml
published: wang2024/published-table5.yaml
description: Table 5 of Wang et al. 2024, without each perspective and without the instruction.
systems:
  - &full {name: full, head: icl, llm: reader, shots: 4, retriever: multi-perspective}
  - {<<: *full, name: w/o OS, retriever: {use: multi-perspective, views: [syntax, sentiment]}}
  - {<<: *full, name: w/o SR, retriever: {use: multi-perspective, views: [semantics, sentiment]}}
  - {<<: *full, name: w/o AS, retriever: {use: multi-perspective, views: [semantics, syntax]}}
  - {<<: *full, name: w/o TI, instruction: none}
