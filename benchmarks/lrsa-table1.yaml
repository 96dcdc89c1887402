extends: cao2024/common.yaml
description: Table 1 of Cao et al. 2024, LRSA beside three text-only and five multimodal models.
systems:
  - {name: SPAN, head: span}
  - {name: D-GCN, head: d-gcn}
  - {name: BART, head: bart}
  - {name: RpBERT-collapse, head: rpbert}
  - {name: UMT-collapse, head: umt}
  - {name: JML, head: jml}
  - {name: VLP-MABSA, head: vlp-mabsa}
  - {name: AoM, head: aom}
  - {name: LRSA, head: lrsa}
