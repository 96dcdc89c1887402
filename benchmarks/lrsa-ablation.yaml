extends: cao2024/common.yaml
description: LRSA without each of its inputs, and with our reconstruction of its dual attention.
systems:
  - {name: LRSA, head: lrsa}
  - {name: w/o image, head: lrsa, image_encoder: null}
  - {name: w/o image rationale, head: lrsa, rationales: text}
  - {name: w/o text rationale, head: lrsa, rationales: image}
  - {name: w/o rationales, head: lrsa, rationales: none}
  - {name: dual attention, head: lrsa, fusion: dual_attention}
