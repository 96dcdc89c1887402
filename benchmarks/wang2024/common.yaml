# What the tables of Wang et al. 2024 share: the paper's own set-up, and two profiles that reduce it.
datasets: [rest14, clothing]
pool: 100
components:
  reader: {use: llama-13b}
  scorer: {use: reader}   # for EPR under an API; otherwise each LLM scores its own candidates
  multi-perspective: {use: multi-perspective, preset: paper}
  bert-pt:
    use: bert-pt
    model:
      by_dataset: {lap14: activebus/BERT-PT_laptop, rest14: activebus/BERT-PT_rest, otherwise: activebus/BERT_Review}
  instructor: {use: instructor}
  epr: {use: epr}
  udr: {use: udr, note: "trained on this pool alone, not on many tasks"}
  tagger: {use: tagger}
  full-tagger: {use: tagger, train_on: all, batch_size: {by_dataset: {rest14: 16}}}
  fsgpt: {use: fsgpt}
  fs-absa:
    use: fs-absa
    model: {by_dataset: {lap14: NUSTM/laptop-t5-base, rest14: NUSTM/restaurant-t5-base}}
    adaptation_steps: {by_dataset: {lap14: 0, rest14: 0, otherwise: 1000}}
profiles:
  cpu:
    components:
      reader: {use: transformers, model: HuggingFaceTB/SmolLM2-360M, note: stand-in for LLaMA-13B}
      scorer: {use: transformers, model: HuggingFaceTB/SmolLM2-135M, note: stand-in for the scoring LLM}
      multi-perspective: {best_of: 1, note: "reduced (one seed, not the best of three)"}
      bert-pt:
        model: google-bert/bert-base-uncased
        steps: 300
        note: "stand-in (BERT post-trained here for 300 steps, on single sentences and without SQuAD)"
      instructor: {model: intfloat/e5-small-v2, prefix: "query: ", note: e5-small-v2 stands in for Instructor}
      epr: {scorer: scorer}
      udr: {scorer: scorer, epochs: 5, note: "reduced (3 rounds, each 5 epochs from BERT), and trained on this pool alone"}
      full-tagger: {steps: 600, note: "reduced (600 steps, not 1,500)"}
      fsgpt: {epochs: 20, dev_every: 130, note: "reduced (20 epochs, not 200)"}
      fs-absa: {model: google-t5/t5-small, adaptation_steps: 300, note: "stand-in (t5-small, adapted here for 300 steps)"}
  smoke:
    pool: 8
    limit: 4
    components:
      reader: {use: transformers, model: HuggingFaceTB/SmolLM2-135M, max_tokens: 24, note: stand-in for LLaMA-13B}
      multi-perspective:
        <<: &small {model: sentence-transformers/all-MiniLM-L6-v2, note: "smoke test (MiniLM, a step or two)"}
        epochs: 1
        best_of: 1
        tagger: pattern
      bert-pt: {<<: *small, note: "smoke test (MiniLM, not post-trained)"}
      instructor: {<<: *small, note: MiniLM stands in for Instructor}
      epr: {<<: *small, scorer: scorer, shortlist: 4, epochs: 1}
      udr: {<<: *small, scorer: scorer, shortlist: 4, epochs: 1, rounds: 2}
      tagger: {<<: *small, steps: 2, dev_every: null}
      full-tagger: {<<: *small, steps: 2}
      fsgpt: {model: distilbert/distilgpt2, epochs: 1, dev_every: null, max_tokens: 12, note: "smoke test (one step)"}
      fs-absa: {model: google-t5/t5-small, adaptation_steps: 1, epochs: 1, max_length: 24, note: "smoke test (two steps)"}
