description: Triplets (ASTE) and quadruples (ASQP, ACOS) by few-shot prompting.
datasets: [aste-lap14, asqp-rest15, asqp-rest16, acos-rest16]
components:
  reader: {use: transformers, model: HuggingFaceTB/SmolLM2-360M, max_tokens: 128}
systems:
  - head: icl
    llm: reader
    retriever: [random, bm25, dense]
    shots: 8
profiles:
  smoke:
    pool: 8
    limit: 2
    components:
      reader: {model: HuggingFaceTB/SmolLM2-135M, max_tokens: 24, note: smoke test}
