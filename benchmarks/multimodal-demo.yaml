description: The whole multimodal chain on generated pictures, with models small enough for a laptop.
datasets: [picture-demo]
components:
  explainer: {use: vision, model: HuggingFaceTB/SmolVLM-256M-Instruct, max_tokens: 16}
systems:
  - &short {name: text alone, head: bart, epochs: 10, batch_size: 8, dev_every: 20, learning_rate: 1e-4}
  - <<: *short
    name: LRSA
    head: lrsa
    backbone: vlp
    image_encoder: {use: resnet, model: microsoft/resnet-50}
    rationale_llm: explainer
    rationales: image
    image_prompt: "Post: {text}\nIn one short sentence, what does the picture show?"
    note: reduced (the image rationale alone, 10 epochs)
