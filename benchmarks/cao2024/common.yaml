# What the LRSA specs share. Give your own files with --set, as docs/multimodal.md shows.
datasets: [twitter2015, twitter2017]
pool: all
published: published.yaml
components:
  twitter2015: {use: twitter2015}
  twitter2017: {use: twitter2017}
  grid: {use: resnet}
  # The paper's model is retired: name a current one, or give `lrsa` a rationale_file instead.
  explainer:
    use: openai
    model: gemini-1.5-pro
    base_url: https://generativelanguage.googleapis.com/v1beta/openai
    api_key_env: GEMINI_API_KEY
    max_tokens: 1024
    temperature: null
  span: {use: span, epochs: 8, note: "8 epochs, as dev F1 is still rising after its authors' 3"}
  d-gcn: {use: d-gcn, model: google-bert/bert-large-uncased}
  bart: {use: bart}
  rpbert: {use: rpbert, image_encoder: grid}
  umt: {use: umt, image_encoder: grid, epochs: {by_dataset: {twitter2017: 22}}}
  jml: {use: jml, image_encoder: grid}
  vlp-mabsa: {use: vlp-mabsa, image_encoder: grid, learning_rate: {by_dataset: {twitter2017: 7.5e-5}}}
  aom: {use: aom, image_encoder: grid}
  lrsa: {use: lrsa, image_encoder: grid, rationale_llm: explainer}
profiles:
  cpu:
    components:
      grid: {model: microsoft/resnet-50, note: ResNet-50 stands in for ResNet-152}
      explainer: {use: vision, model: HuggingFaceTB/SmolVLM-256M-Instruct, max_tokens: 96, note: stand-in for Gemini 1.5 Pro}
      d-gcn: {model: google-bert/bert-base-uncased, epochs: 10, note: "reduced (10 epochs, and BERT-base for BERT-large)"}
      bart: {epochs: 12, note: reduced (12 epochs)}
      rpbert: {epochs: 5, note: reduced (5 epochs)}
      umt: &ten {epochs: 10, note: reduced (10 epochs)}
      jml: *ten
      vlp-mabsa: *ten
      aom: *ten
      lrsa: {epochs: 3, note: reduced (3 epochs)}
  smoke:
    pool: 4
    limit: 2
    components:
      twitter2015: {pixels: false}
      twitter2017: {pixels: false}
      grid: {model: microsoft/resnet-50, note: ResNet-50 stands in for ResNet-152}
      explainer: {use: vision, model: HuggingFaceTB/SmolVLM-256M-Instruct, max_tokens: 8, note: stand-in for Gemini 1.5 Pro}
      span: &bert {model: sentence-transformers/all-MiniLM-L6-v2, epochs: 1, dev_every: null, note: "smoke test (MiniLM, one step)"}
      d-gcn: {<<: *bert, parser: null}
      rpbert: *bert
      umt: *bert
      jml: *bert
      bart: &bart {epochs: 1, dev_every: null, beams: 1, note: smoke test (one step)}
      vlp-mabsa: *bart
      aom: {<<: *bart, parser: null}
      lrsa: {<<: *bart, parser: null}
