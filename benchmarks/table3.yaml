name: table3
description: The random, BM25 and multi-perspective rows of Table 3 in Wang et al. 2024.
datasets: [lap14, rest14, books, clothing]
pool: 100
components:
  reader: {use: transformers, model: huggyllama/llama-13b, dtype: bfloat16}
  multi-perspective: {use: multi-perspective, preset: paper}
systems:
  - head: icl
    llm: reader
    retriever: [random, bm25, multi-perspective]
    shots: [2, 4]
profiles:
  cpu:
    components:
      reader: {model: HuggingFaceTB/SmolLM2-360M, dtype: auto, note: stand-in for LLaMA-13B}
      multi-perspective: {best_of: 1, note: "reduced (one seed, not the best of three)"}
  smoke:
    pool: 16
    limit: 4
    components:
      reader: {model: HuggingFaceTB/SmolLM2-135M, dtype: auto, note: stand-in for LLaMA-13B}
      multi-perspective:
        model: sentence-transformers/all-MiniLM-L6-v2
        epochs: 1
        best_of: 1
        tagger: pattern
        note: reduced (a MiniLM encoder, 1 epoch, one seed, TextBlob's tagger)
