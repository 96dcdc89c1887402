"""Load transformers models quietly, and never with weights missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from transformers.utils import logging

from absa_bench import AbsaBenchError
from absa_bench_plugins.toolkit.checkpoints import Pretrained
from absa_bench_plugins.toolkit.cpu import tune_memory

AS_PLAIN_TEXT = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
"""A tokenizer's options for users' text, of any length, in which "[SEP]" is five characters."""
OWN_LAYERS = {"use_kernels": False}
"""On a GPU, transformers would otherwise run compiled layers from the hub, whenever it can reach that."""


@contextmanager
def loading(component: Pretrained) -> Iterator[None]:
    """Ready the process for a model, and silence the libraries unless there is a download to show."""
    if component.placement.kind == "cpu":
        tune_memory()
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not component.downloads():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load_model(
    auto_class: Any,
    component: Pretrained,
    unused: str | None = None,
    weights: dict[str, Any] | None = None,
    **options: Any,
) -> Any:
    """transformers would fill missing weights at random; only those named with the prefix `unused` may be.

    `weights` take the place of the component's files.
    """
    name, source = (
        (None, {"state_dict": weights}) if weights else (component.model, component.loading_options())
    )
    with loading(component):
        model, report = auto_class.from_pretrained(
            name, output_loading_info=True, **OWN_LAYERS, **source, **options
        )
    if missing := sorted(name for name in report["missing_keys"] if not (unused and name.startswith(unused))):
        raise AbsaBenchError(
            f"{component.model} lacks weights that {type(model).__name__} needs: {missing[0]}"
        )
    return model


def load_tokenizer(component: Pretrained, **options: Any) -> Any:
    from transformers import AutoTokenizer

    with loading(component):
        tokenizer = AutoTokenizer.from_pretrained(component.model, **component.loading_options(), **options)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise AbsaBenchError(f"{component.model} has no tokenizer files")
    return tokenizer


def end_tokens(*sources: Any) -> set[int]:
    ends = [getattr(source, "eos_token_id", None) for source in sources]
    return {id for end in ends for id in (end if isinstance(end, list) else [end]) if id is not None}
