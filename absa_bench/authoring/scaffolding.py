"""Write a new plugin's package, from the templates beside this file."""

import re
from dataclasses import dataclass
from importlib.metadata import distributions, version
from importlib.util import find_spec
from pathlib import Path

from absa_bench.errors import UsageError
from absa_bench.registry import KINDS, Registry
from absa_bench.registry.offers import kind_named
from absa_bench.storage.files import is_taken, write_files

_TEMPLATES = Path(__file__).with_name("templates")
_EXTRAS = {"retriever": ["table3.yaml"], "reader": ["sample.txt"]}


@dataclass(frozen=True)
class NewPlugin:
    folder: Path
    component: Path
    """The file to edit."""


def new_plugin(folder: str | Path, kind: str = "retriever") -> NewPlugin:
    """An installable package with one working component, named after the folder, and a test and a spec."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    folder, kind = Path(folder).expanduser(), kind_named(kind)
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name := folder.name.lower()):
        raise UsageError(
            f"'{folder.name}' cannot name a package; use letters, digits and hyphens, as in my-{kind}"
        )
    if is_taken(folder):
        raise UsageError(f"{folder} already exists; choose another name")
    module = f"absa_bench_{name.removeprefix('absa-bench-').replace('-', '_')}"
    if name in Registry().offers[kind] or find_spec(module) or any(distributions(name=name)):
        raise UsageError(f"'{name}' is taken by an installed package or {kind}; choose another name")
    base = KINDS[kind].__name__
    cls = name.title().replace("-", "").replace("_", "").removesuffix(base) + base
    values = {"name": name, "module": module, "kind": kind, "cls": f"My{cls}" if cls == base else cls}
    templates = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    sources = {
        "pyproject.toml": "pyproject.toml",
        "spec.yaml": "spec.yaml",
        "tests/test_contract.py": "test_contract.py",
        f"src/{module}/__init__.py": "hooks.py",
        (component := f"src/{module}/{kind}.py"): f"kinds/{kind}.py",
    } | {file: file for file in _EXTRAS.get(kind, ())}
    write_files(
        {
            folder / file: templates.get_template(f"{template}.jinja").render(
                values, harness=version("absa-bench")
            )
            for file, template in sources.items()
        }
    )
    return NewPlugin(folder, folder / component)
