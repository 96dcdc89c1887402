from transformers import PreTrainedModel

from absa_bench_plugins.llms.local.options import LocalLLM
from absa_bench_plugins.retrievers.dense import Dense


def test_no_model_takes_compiled_layers_from_the_hub(tiny_lm, tiny_bert, monkeypatch):
    asked = []
    monkeypatch.setattr(PreTrainedModel, "set_use_kernels", lambda _, wanted, *__: asked.append(wanted))
    LocalLLM(**tiny_lm).load()
    Dense(model=tiny_bert).encoder()
    assert asked == [False, False]
