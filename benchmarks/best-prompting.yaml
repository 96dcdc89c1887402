extends: wang2024/common.yaml
description: Two additions to the paper's prompting, Set-BSR and dropping aspects that are not in the text.
datasets: [lap14, rest14, books, clothing]
components:
  set-bsr: {use: set-bsr}
systems:
  - head: icl
    llm: reader
    shots: 4
    retriever: [multi-perspective, set-bsr]
    drop_absent: [false, true]
profiles:
  smoke:
    components:
      set-bsr: {model: sentence-transformers/all-MiniLM-L6-v2, note: smoke test (MiniLM)}
