# Precision, recall and F1, as printed. UMT's columns are rotated there, and D-GCN's first F1 cannot be right.
source: Cao et al. 2024, Table 1
rows:
  - only: {system: SPAN}
    scores: {twitter2015: [53.7, 53.9, 53.8], twitter2017: [59.6, 61.7, 60.6]}
  - only: {system: D-GCN}
    scores: {twitter2015: [58.3, 58.8, 59.4], twitter2017: [64.2, 64.1, 64.1]}
  - only: {system: BART}
    scores: {twitter2015: [62.9, 65.0, 63.9], twitter2017: [65.2, 65.6, 65.4]}
  - only: {system: RpBERT-collapse}
    scores: {twitter2015: [49.3, 46.9, 48.0], twitter2017: [57.0, 55.4, 56.2]}
  - only: {system: UMT-collapse}
    scores: {twitter2015: [61.0, 60.4, 61.6], twitter2017: [60.8, 60.0, 61.7]}
  - only: {system: JML}
    scores: {twitter2015: [65.0, 63.2, 64.1], twitter2017: [66.5, 65.5, 66.0]}
  - only: {system: VLP-MABSA}
    scores: {twitter2015: [65.1, 68.3, 66.6], twitter2017: [66.9, 69.2, 68.0]}
  - only: {system: AoM}
    scores: {twitter2015: [65.3, 67.3, 66.3], twitter2017: [66.5, 67.3, 66.9]}
  - only: {system: LRSA}
    model: gemini-1.5-pro
    scores: {twitter2015: [66.9, 68.3, 67.6], twitter2017: [67.2, 69.3, 68.2]}
