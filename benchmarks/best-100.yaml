description: The recommended system for 100 labels, beside a plain tagger and the best of Wang et al. 2024.
published: wang2024/published-best.yaml
datasets: [lap14, rest14, books, clothing]
seeds: [0, 1, 2]
components:
  plain: {use: tagger, model: FacebookAI/roberta-base, dev_every: null}
  recommended: {use: recommended}
systems:
  - {name: plain tagger, head: plain}
  - {head: recommended}
profiles:
  smoke:
    pool: 8
    limit: 4
    seeds: [0]
    components:
      plain: &small {model: sentence-transformers/all-MiniLM-L6-v2, steps: 2, note: "smoke test (MiniLM, two steps)"}
      recommended: {steps: 1, aspects: {first: *small, second: *small}}
