extends: wang2024/common.yaml
published: wang2024/published-table6.yaml
description: Table 6 of Wang et al. 2024, three sizes of LLaMA.
components:
  smaller: {use: llama-7b}
  middle: {use: reader}
  larger: {use: llama-30b}
systems:
  - head: icl
    llm: [smaller, middle, larger]
    shots: 4
    retriever: [random, bm25, epr, multi-perspective]
profiles:
  cpu:
    components:
      smaller: {use: transformers, model: HuggingFaceTB/SmolLM2-135M, note: stand-in for LLaMA-7B}
      larger: {use: transformers, model: HuggingFaceTB/SmolLM2-1.7B, note: stand-in for LLaMA-30B}
  smoke:
    components:
      smaller: {use: reader, model: distilbert/distilgpt2, note: stand-in for LLaMA-7B}
      larger: {use: reader, model: HuggingFaceTB/SmolLM2-135M-Instruct, note: stand-in for LLaMA-30B}
