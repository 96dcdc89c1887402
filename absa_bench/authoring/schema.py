"""A JSON Schema of specs, for editors, from the options classes of the components at hand.

It allows whatever a layer may leave to another, so nothing is required. `run --dry-run` is the full check.
"""

from contextlib import suppress
from typing import Any

from pydantic.json_schema import models_json_schema

from absa_bench.catalogue import option_help, summary_of
from absa_bench.components import LLM, Component, Dataset, Head, ImageEncoder, Retriever
from absa_bench.errors import UsageError
from absa_bench.registry import Registry
from absa_bench.specs.schema import Spec

Schema = dict[str, Any]

_IN_SPECS = (Dataset, Retriever, LLM, ImageEncoder, Head)


def spec_schema() -> Schema:
    registry = Registry()
    classes: dict[type[Component], dict[str, type[Component]]] = {base: {} for base in _IN_SPECS}
    for base, own in classes.items():
        for name in map(registry.name_of, registry.every(base.kind)):
            with suppress(UsageError):
                own[name] = registry.load(base.kind, name)
    models: list[Any] = [
        Spec,
        *_IN_SPECS,
        *dict.fromkeys(cls for own in classes.values() for cls in own.values()),
    ]
    references, found = models_json_schema([(model, "validation") for model in models])
    names = {model: own["$ref"].rpartition("/")[2] for (model, _), own in references.items()}
    definitions: dict[str, Schema] = found["$defs"]
    top = definitions.pop(names[Spec])["properties"]
    for definition in definitions.values():
        definition.pop("required", None)
        for option in definition.get("properties", {}).values():
            option.pop("title", None)
    for cls in {cls for own in classes.values() for cls in own.values()}:
        definitions[names[cls]] = _options(cls, definitions[names[cls]]["properties"])
    for base, own in classes.items():
        known = {name: (names[cls], summary_of(cls)) for name, cls in own.items()}
        definitions[names[base]] = {"type": ["string", "object"], "examples": list(own)} | _chosen_by(
            "use", known
        )
    heads = {name: (names[cls], summary_of(cls)) for name, cls in classes[Head].items()}
    definitions["Varying"] = {
        "type": "object",
        "properties": {"sweep": {"type": "array"}, "by_dataset": {"type": "object"}},
        "additionalProperties": False,
        "minProperties": 1,
    }
    top |= {
        "extends": {"type": "string", "description": "A file or a bundled spec to lay this one over."},
        "datasets": {"type": "array", "items": _ref(names[Dataset])},
        "pool": {"anyOf": [{"type": "integer"}, {"const": "all"}, top["pool"]]},
        "components": {"additionalProperties": {"allOf": [_ref(names[base]) for base in _IN_SPECS]}},
        "systems": {"type": "array", "items": {"type": "object"} | _chosen_by("head", heads)},
        "profiles": {"type": "object", "additionalProperties": {"$ref": "#"}},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "absa-bench spec",
        "type": "object",
        "properties": top,
        "additionalProperties": False,
        "$defs": definitions,
    }


def _options(cls: type[Component], properties: dict[str, Schema]) -> Schema:
    """Any option may be swept or set by dataset; in a system, a list of its values is an axis."""
    options: Schema = {"head": True} if issubclass(cls, Head) else {}
    for name, own in properties.items():
        default = {"default": own.pop("default")} if "default" in own else {}
        own.pop("description", None)
        axis = [{"type": "array", "items": own}] * issubclass(cls, Head)
        options[name] = {
            "description": option_help(cls, name),
            **default,
            "anyOf": [own, *axis, _ref("Varying")],
        }
    return {
        "properties": options | dict.fromkeys(Component.model_fields, True),
        "additionalProperties": False,
    }


def _chosen_by(key: str, known: dict[str, tuple[str, str]]) -> Schema:
    """Any other name may be one of the spec's own `components`."""
    choices = [{"const": name, "description": summary} for name, (_, summary) in known.items()]
    return {
        "properties": {key: {"anyOf": [*choices, {}]}},
        "allOf": [
            {
                "if": {"type": "object", "required": [key], "properties": {key: {"const": name}}},
                "then": _ref(definition),
            }
            for name, (definition, _) in known.items()
        ],
    }


def _ref(definition: str) -> Schema:
    return {"$ref": f"#/$defs/{definition}"}
