import pytest

POINTERS = ("bart", "vlp-mabsa", "aom", "lrsa")


@pytest.fixture
def system(tiny_bart, tiny_bert, tiny_resnet):
    """A head with tiny models, trained hard."""

    def system(head, **options):
        own = {"head": head, "model": tiny_bart if head in POINTERS else tiny_bert, "dtype": "float32"}
        own |= {"epochs": 50, "batch_size": 12, "learning_rate": 0.003, "dev_every": 50}
        own |= {"image_encoder": tiny_resnet} if head not in ("bart", "span", "d-gcn") else {}
        own |= {"parser": None} if head in ("aom", "lrsa", "d-gcn") else {}
        own |= {"rationales": "none"} if head == "lrsa" else {}
        own |= {"bert_rate": 0.001} if head == "rpbert" else {}
        return own | options

    return system
