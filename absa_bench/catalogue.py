"""The components that are installed, and their options."""

import inspect
import logging
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from absa_bench.components import Component
from absa_bench.errors import UsageError
from absa_bench.registry import KINDS, Registry
from absa_bench.registry.lookup import package_of
from absa_bench.registry.offers import Offer, kind_named

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OptionInfo:
    name: str
    type: str
    required: bool
    default: Any
    help: str


@dataclass(frozen=True)
class ComponentInfo:
    kind: str
    name: str
    package: str
    summary: str
    options: list[OptionInfo]


def list_components(kind: str | None = None) -> list[ComponentInfo]:
    """The installed components, of every kind or of one, such as dataset, retriever, llm or head."""
    registry = Registry()
    for entry in registry.slow:
        log.warning("%s is slow to import, so its components are not listed", package_of(entry))
    kinds = KINDS if kind is None else [kind_named(kind)]
    return [_describe(registry, offer) for each in kinds for offer in registry.every(each)]


def _describe(registry: Registry, offer: Offer) -> ComponentInfo:
    kind, name, package = offer.kind, registry.name_of(offer), offer.package
    try:
        cls = registry.load(kind, name)
    except UsageError as error:
        return ComponentInfo(kind, name, package, f"Unusable: {error}", [])
    options = [
        OptionInfo(
            option,
            _type_name(field.annotation),
            field.is_required(),
            None if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True)),
            option_help(cls, option),
        )
        for option, field in cls.model_fields.items()
        if option not in Component.model_fields
    ]
    return ComponentInfo(kind, name, package, summary_of(cls), options)


def option_help(cls: type[Component], option: str) -> str:
    """An option that only gets a new default keeps its base class's help."""
    fields = [base.model_fields.get(option) for base in cls.__mro__ if issubclass(base, BaseModel)]
    return " ".join(next((field.description for field in fields if field and field.description), "").split())


def summary_of(cls: type) -> str:
    return " ".join(inspect.cleandoc(cls.__doc__ or "").partition("\n\n")[0].split())


def _type_name(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return " | ".join(map(str, arguments))
    if origin in (Union, UnionType):
        return " | ".join(map(_type_name, arguments))
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin is list and arguments:
        return f"list of {_type_name(arguments[0])}"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation.kind if issubclass(annotation, Component) else "mapping"
    return "null" if annotation is NoneType else str(getattr(annotation, "__name__", annotation)).lower()
