extends: table3
systems:
  - head: icl
    llm: reader
    shots: [2, 4]
    retriever: dpp
