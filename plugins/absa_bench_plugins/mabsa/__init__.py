"""Multimodal ABSA: LRSA (Cao et al. 2024) and the baselines of its table.

Each is a head of one of three families: `pointer` decoders, `spans` extractors and `tags` models. A family's
`heads` has the options, and its other modules the networks. All of them read `posts`.
"""

from absa_bench import hookimpl
from absa_bench_plugins.toolkit.trials import ENCODER, Trials


@hookimpl
def absa_bench_heads() -> dict[str, str]:
    families = {
        "pointer": {"lrsa": "LRSA", "bart": "Bart", "vlp-mabsa": "VLP", "aom": "AoM"},
        "spans": {"span": "SPAN", "jml": "JML"},
        "tags": {"d-gcn": "DGCN", "rpbert": "RpBERT", "umt": "UMT"},
    }
    return {
        name: f"{__name__}.{family}.heads:{cls}"
        for family, own in families.items()
        for name, cls in own.items()
    }


@hookimpl
def absa_bench_image_encoders() -> dict[str, str]:
    return {"resnet": f"{__name__}.resnet:ResNet"}


@hookimpl
def absa_bench_trials() -> Trials:
    resnet = {"model": "microsoft/resnet-50"}
    short, images = {"epochs": 1, "dtype": "float32"}, {"image_encoder": {"use": "resnet", **resnet}}
    pointer, unparsed = short | {"beams": 2}, {"parser": None}
    return dict.fromkeys(["jml", "rpbert", "umt"], ENCODER | short | images) | {
        "span": ENCODER | short,
        "d-gcn": ENCODER | short | unparsed,
        "bart": pointer,
        "vlp-mabsa": pointer | images,
        "aom": pointer | images | unparsed,
        "lrsa": pointer | images | unparsed | {"rationales": "none"},
        "resnet": resnet,
    }
