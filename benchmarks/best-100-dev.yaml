description: What each part of the recommended system adds, on dev.
datasets:
  - {use: lap14, scored: dev}
  - {use: rest14, scored: dev}
  - {use: books, scored: dev}
  - {use: clothing, scored: dev}
components:
  plain: {use: tagger, model: FacebookAI/roberta-base, dev_every: null}
  student: {use: self-trained, teacher: committee}
systems:
  - {name: plain tagger, head: plain}
  - {name: + entailment, head: entailment, aspects: plain}
  - {name: + committee, head: entailment, aspects: committee}
  - {name: + self-training, head: entailment, aspects: {use: committee, first: student}}
