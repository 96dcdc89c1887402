import pytest
from torch.backends import mkldnn

from absa_bench import load
from absa_bench_plugins.toolkit.cpu import no_compiled_kernels
from absa_bench_plugins.toolkit.devices import place
from support import head_spec, run

HAS_BFLOAT16 = place("cpu").dtype == "bfloat16"


@pytest.mark.parametrize(
    ("head", "options", "compiles"),
    [
        ("tagger", {"steps": 1}, False),
        ("span", {"epochs": 1, "dtype": "float32"}, False),
        ("span", {"epochs": 1}, HAS_BFLOAT16),
    ],
)
def test_predicting_compiles_kernels_only_in_16_bits(tiny_bert, capfd, head, options, compiles):
    """In float32 they made memory grow with the rows; in 16 bits, products are far slower without them."""
    labeller = load(run(head_spec(head, model=tiny_bert, device="cpu", **options)), progress=False)
    with mkldnn.verbose(mkldnn.VERBOSE_ON):
        assert labeller.predict(["The soup was cold."])[0].error is None
    assert (",exec," in capfd.readouterr().out) == compiles


def test_overlapping_predictions_leave_the_kernels_on():
    first, second = no_compiled_kernels(), no_compiled_kernels()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert mkldnn.enabled
