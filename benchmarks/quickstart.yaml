name: quickstart
description: Four ways to choose demonstrations, on the bundled demo data, with models small enough for a laptop.
datasets: [demo]
components:
  reader: {use: transformers, model: HuggingFaceTB/SmolLM2-135M}
systems:
  - head: icl
    llm: reader
    shots: 4
    retriever:
      - random
      - bm25
      - {use: dense, model: sentence-transformers/all-MiniLM-L6-v2}
      - use: multi-perspective
        model: sentence-transformers/all-MiniLM-L6-v2
        pooling: mean
        epochs: 5
        best_of: 1
        tagger: pattern
        note: reduced (a MiniLM encoder, 5 epochs, one seed, TextBlob's tagger)
