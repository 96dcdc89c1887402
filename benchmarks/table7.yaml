extends: wang2024/common.yaml
published: wang2024/published-table7.yaml
description: Table 7 of Wang et al. 2024, three other LLMs.
components:
  gpt-j: {use: gpt-j-6b}
  baichuan: {use: baichuan2-7b}
  chatgpt: {use: chatgpt, model: gpt-3.5-turbo}   # retired: name a current one with --set
systems:
  - head: icl
    llm: [gpt-j, baichuan]
    shots: 2
    retriever: [random, bm25, epr, multi-perspective]
  - head: icl
    llm: chatgpt
    shots: 2
    retriever: [random, bm25, {use: epr, scorer: scorer}, multi-perspective]
profiles:
  cpu:
    components:
      gpt-j: {use: transformers, model: openai-community/gpt2, note: stand-in for GPT-J-6B}
      baichuan: {use: reader, note: stand-in for Baichuan2-7B}
      chatgpt: {use: reader, model: HuggingFaceTB/SmolLM2-360M-Instruct, chat: true, note: stand-in for ChatGPT}
  smoke:
    components:
      gpt-j: {use: reader, model: distilbert/distilgpt2, note: stand-in for GPT-J-6B}
      baichuan: {use: reader, note: stand-in for Baichuan2-7B}
      chatgpt: {use: reader, model: HuggingFaceTB/SmolLM2-135M-Instruct, chat: true, note: stand-in for ChatGPT}
