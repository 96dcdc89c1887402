import pytest
import torch
from transformers import AutoModel

from absa_bench_plugins.toolkit.dropout import CheapDropout, dropped
from absa_bench_plugins.toolkit.unpadded import token_states


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_it_drops_its_share_evenly_and_keeps_the_mean(share):
    ones = torch.ones(50_001, 4, requires_grad=True)
    torch.manual_seed(0)
    with CheapDropout():
        output, untouched = torch.nn.Dropout(share)(ones), torch.nn.Dropout(share).eval()(ones)
    output.sum().backward()
    assert (output == 0).float().mean(0).tolist() == pytest.approx([share] * 4, abs=0.01)
    assert output.max().item() == pytest.approx(1 / (1 - share))
    torch.manual_seed(0)
    assert (ones.grad.equal(output), untouched.equal(ones), output.equal(dropped(ones, share))) == (True,) * 3


def test_attention_over_long_texts_is_the_same_but_for_its_dropout(tiny_bert):
    model = AutoModel.from_pretrained(tiny_bert, hidden_dropout_prob=0, attention_probs_dropout_prob=1e-9)
    rows = [list(range(10, 110))]
    assert token_states(model.train(), rows)[0].allclose(token_states(model.eval(), rows)[0], atol=1e-5)
