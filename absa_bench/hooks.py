"""The hooks that a plugin, found in the `absa_bench` entry-point group, may implement.

All but the last return a mapping from the name that specs use to the class, written as `"module:Class"`. The
module is imported only when a spec uses that name.
"""

from collections.abc import Mapping
from typing import Any

import pluggy

PROJECT = "absa_bench"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def absa_bench_datasets() -> Mapping[str, str]:
    """Name `Dataset` classes: sources of train, dev and test splits."""
    raise NotImplementedError


@hookspec
def absa_bench_retrievers() -> Mapping[str, str]:
    """Name `Retriever` classes: ways to choose demonstrations from the pool."""
    raise NotImplementedError


@hookspec
def absa_bench_llms() -> Mapping[str, str]:
    """Name `LLM` classes: backends that answer prompts."""
    raise NotImplementedError


@hookspec
def absa_bench_image_encoders() -> Mapping[str, str]:
    """Name `ImageEncoder` classes: frozen networks that turn a picture into vectors."""
    raise NotImplementedError


@hookspec
def absa_bench_heads() -> Mapping[str, str]:
    """Name `Head` classes: whole systems, from a text to its labels."""
    raise NotImplementedError


@hookspec
def absa_bench_readers() -> Mapping[str, str]:
    """Name `Reader` classes: formats of labelled files."""
    raise NotImplementedError


@hookspec
def absa_bench_formats() -> Mapping[str, str]:
    """Name `Format` classes: ways to write a leaderboard. A name is also the suffix of its files."""
    raise NotImplementedError


@hookspec
def absa_bench_executors() -> Mapping[str, str]:
    """Name `Executor` classes: places where work runs."""
    raise NotImplementedError


@hookspec
def absa_bench_trials() -> Mapping[str, Mapping[str, Any]]:
    """Give, by name, options for `plugin check`: any that a component needs, and what makes it quick."""
    raise NotImplementedError
