# Precision, recall and F1, as printed.
source: Wang et al. 2024, Table 7
rows:
  - only: {llm: gpt-j, retriever: random}
    model: GPT-J-6B
    scores: {rest14: [40.38, 33.60, 36.68], clothing: [27.29, 26.86, 27.07]}
  - only: {llm: gpt-j, retriever: bm25}
    model: GPT-J-6B
    scores: {rest14: [42.10, 40.03, 41.04], clothing: [34.73, 32.97, 33.83]}
  - only: {llm: gpt-j, retriever: epr}
    model: GPT-J-6B
    scores: {rest14: [44.42, 37.35, 40.58], clothing: [24.86, 23.93, 24.39]}
  - only: {llm: gpt-j, retriever: multi-perspective}
    model: GPT-J-6B
    scores: {rest14: [47.76, 45.84, 46.78], clothing: [35.40, 36.43, 35.91]}
  - only: {llm: baichuan, retriever: random}
    model: Baichuan2-7B
    scores: {rest14: [40.96, 36.46, 38.58], clothing: [22.28, 21.27, 21.76]}
  - only: {llm: baichuan, retriever: bm25}
    model: Baichuan2-7B
    scores: {rest14: [49.49, 48.07, 48.77], clothing: [38.52, 36.17, 37.31]}
  - only: {llm: baichuan, retriever: epr}
    model: Baichuan2-7B
    scores: {rest14: [44.20, 40.21, 42.11], clothing: [29.47, 27.12, 28.25]}
  - only: {llm: baichuan, retriever: multi-perspective}
    model: Baichuan2-7B
    scores: {rest14: [55.20, 51.20, 53.12], clothing: [37.98, 36.17, 37.05]}
  - only: {llm: chatgpt, retriever: random}
    model: gpt-3.5-turbo
    scores: {rest14: [58.76, 65.59, 61.99], clothing: [32.45, 48.93, 39.02]}
  - only: {llm: chatgpt, retriever: bm25}
    model: gpt-3.5-turbo
    scores: {rest14: [61.65, 70.42, 65.74], clothing: [42.40, 57.18, 48.69]}
  - only: {llm: chatgpt, retriever: epr}
    model: gpt-3.5-turbo
    scores: {rest14: [62.85, 69.25, 65.90], clothing: [38.31, 53.19, 44.54]}
  - only: {llm: chatgpt, retriever: multi-perspective}
    model: gpt-3.5-turbo
    scores: {rest14: [62.21, 68.27, 65.10], clothing: [43.39, 61.17, 50.77]}
