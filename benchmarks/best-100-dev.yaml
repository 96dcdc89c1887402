description: What each part of the recommended system adds, on dev.
datasets:
  - {use: lap14, scored: dev}
  - {use: rest14, scored: dev}
  - {use: books, scored: dev}
  - {use: clothing, scored: dev}
seeds: [0, 1, 2]
components:
  plain: {use: tagger, model: FacebookAI/roberta-base, dev_every: null}
systems:
  - {name: plain tagger, head: plain}
  - {name: + entailment, head: entailment, aspects: plain}
  - {name: + committee, head: entailment, aspects: committee}
