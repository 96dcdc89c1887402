"""A fitted system in a folder of its own: `system.json`, its fitted state, and the files its options name."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from pydantic import BaseModel

from absa_bench.components import LLM, Component
from absa_bench.errors import UsageError
from absa_bench.reporting.saved import read_versioned
from absa_bench.scoring import Task
from absa_bench.specs.systems import resolved
from absa_bench.storage.files import files_in, names_a_file, writing_to
from absa_bench.storage.keys import with_strings

FORMAT = 1
MANIFEST = "system.json"

_FILES = "@files/"


class Fit(BaseModel):
    """One fitted component: the head, or a retriever or a stage inside it."""

    component: str
    seed: int
    options: dict[str, Any]
    details: dict[str, Any]
    folder: Path


class Recipe(BaseModel):
    """All that makes a system ready to predict."""

    format: int = FORMAT
    name: str
    reason: str
    notes: list[str]
    options: dict[str, Any]
    seed: int
    task: Task
    pixels: bool
    max_cost: float | None
    fits: list[Fit] = []
    """Empty if they are to come from the cache."""
    sizes: dict[str, int] = {}
    """Of each file in an export, so that a copy cut short is noticed."""

    def fit_of(self, component: Component, seed: int) -> Fit | None:
        """By its options rather than its key, which changes with the machine and the release."""
        options = dict(_leaves(portable(component)))
        for fit in self.fits:
            if (fit.component, fit.seed) == (type(component).__qualname__, seed) and all(
                options.get(path, value) == value for path, value in _leaves(fit.options)
            ):
                return fit
        return None


@dataclass(frozen=True)
class Exported:
    system: str
    reason: str
    folder: Path
    bytes: int


def portable(component: Component) -> dict[str, Any]:
    """The options that shape it, with files known by name alone. An LLM may be changed without fitting."""
    parts = {
        option: {} if isinstance(part, LLM) else portable(part) for option, part in component.parts().items()
    }
    own = {option: value for option, value in resolved(component).items() if option not in component.harmless}
    return dict(with_strings(own | parts, lambda text: Path(text).name if Path(text).is_absolute() else text))


def pinned(component: Component, facts: Callable[[Component], Mapping[str, Any]]) -> dict[str, Any]:
    """Its options, with each hub model at the revision that ran, and none tied to a device."""
    options = resolved(component) | {
        option: pinned(part, facts) for option, part in component.parts().items()
    }
    options.pop("device", None)
    return options | ({"revision": facts(component).get("revision")} if "revision" in options else {})


def write_export(recipe: Recipe, folder: Path) -> Exported:
    """The folder appears only once it is whole."""
    with writing_to(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(mkdtemp(prefix=f".{folder.name}.", dir=folder.parent), "export")
        try:
            saved = _copy_into(draft, recipe)
            saved.sizes = {name: path.stat().st_size for name, path in files_in(draft).items()}
            (draft / MANIFEST).write_text(saved.model_dump_json(indent=2), encoding="utf-8")
            draft.replace(folder)
        finally:
            shutil.rmtree(draft.parent)
    return Exported(recipe.name, recipe.reason, folder, sum(saved.sizes.values()))


def read_export(folder: Path) -> Recipe:
    folder = folder.resolve()
    recipe = read_versioned(folder / MANIFEST, Recipe, FORMAT, "an exported system")
    for name, size in recipe.sizes.items():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise UsageError(f"{folder / name} is missing or cut short; copy the whole folder again")
    recipe.options = with_strings(
        recipe.options, lambda text: str(folder / text[1:]) if text.startswith(_FILES) else text
    )
    for fit in recipe.fits:
        fit.folder = folder / fit.folder
    return recipe


def _copy_into(draft: Path, recipe: Recipe) -> Recipe:
    copies: dict[str, str] = {}

    def copied(text: str) -> str:
        if not names_a_file(text):
            return text
        if text not in copies:
            source = Path(text)
            copies[text] = f"{_FILES}{len(copies)}/{source.name}"
            (target := draft / copies[text][1:]).parent.mkdir(parents=True)
            if source.is_dir():
                shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*"))
            else:
                shutil.copyfile(source, target)
        return copies[text]

    draft.mkdir()
    fits = [fit.model_copy(update={"folder": Path("fitted", str(at))}) for at, fit in enumerate(recipe.fits)]
    for source, fit in zip(recipe.fits, fits, strict=True):
        shutil.copytree(source.folder, draft / fit.folder)
    return recipe.model_copy(update={"options": with_strings(recipe.options, copied), "fits": fits})


def _leaves(options: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in options.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif key not in ("name", "note"):
            yield prefix + key, json.dumps(value)
