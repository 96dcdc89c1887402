"""Pretrained models by hub name or folder: which exact weights they are, and whether they fit."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from absa_bench import Component, Details, DoesNotFitError, Task, UsageError, remember, spec_relative
from absa_bench_plugins.toolkit.devices import Device, Placement, place

if TYPE_CHECKING:
    from huggingface_hub import ModelInfo

# Sizes of the papers' models, so that one too big for a machine is refused without a network.
_KNOWN_PARAMETERS = {
    "huggyllama/llama-7b": 6.7e9,
    "huggyllama/llama-13b": 13.0e9,
    "huggyllama/llama-30b": 32.5e9,
    "EleutherAI/gpt-j-6B": 6.05e9,
    "baichuan-inc/Baichuan2-7B-Base": 7.5e9,
}
_DESCRIPTIONS = ("config.json", "modules.json")
_MODEL_FILES = {".safetensors", ".bin", ".json", ".txt", ".model", ".jinja", ".py", ".tiktoken"}


def _folder_or_hub_name(value: Any) -> Any:
    if isinstance(value, str) and value and (value[0] in "./~" or spec_relative(value).is_dir()):
        return str(spec_relative(value))
    return value


Shape = Literal["an encoder", "a causal language model", "an encoder-decoder"]
ModelName = Annotated[str, Field(min_length=1), BeforeValidator(_folder_or_hub_name)]


@dataclass(frozen=True)
class Checkpoint:
    """A model in a folder, or on the hub at one commit."""

    name: str
    revision: str | None = None

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_absolute()

    def identity(self) -> Details:
        """What changes whenever the weights do."""
        if not self.is_local:
            return {"revision": self.commit()}
        folder = self.folder()
        # Numbered folders hold the modules of a sentence-transformers model.
        files = [
            path for path in (*folder.glob("*"), *folder.glob("[0-9]_*/*")) if path.suffix in _MODEL_FILES
        ]
        digests = {path.relative_to(folder).as_posix(): file_digest(path) for path in sorted(files)}
        return {"files": digests}

    def commit(self) -> str | None:
        """The commit that is already downloaded, or else the hub's current one."""
        return None if self.is_local else self.folder().name

    def parameters(self) -> float | None:
        """How many weights it has, where that can be known without downloading them."""
        if self.name in _KNOWN_PARAMETERS:
            return _KNOWN_PARAMETERS[self.name]
        if files := self._weight_files():
            return sum(map(_count_weights, files))
        if self.is_local:
            raise UsageError(f"{self.name} holds no weights (*.safetensors)")
        info = self._hub_info()
        return info.safetensors.total if info.safetensors else None

    def settings(self) -> dict[str, Any]:
        """Its config.json, if it has one."""
        file = self.folder() / "config.json"
        try:
            return dict(json.loads(file.read_bytes())) if file.exists() else {}
        except ValueError as error:
            raise UsageError(f"{file} is damaged ({error}); replace it") from None

    def shape(self) -> Shape | None:
        """What kind of model it is, where its configuration says."""
        settings = self.settings()
        name = "".join(settings.get("architectures") or ())
        if settings.get("is_encoder_decoder"):
            return "an encoder-decoder"
        if name.endswith(("ForCausalLM", "LMHeadModel")):
            return "a causal language model"
        return "an encoder" if "bert" in settings.get("model_type", "") else None

    def is_downloaded(self) -> bool:
        return bool(self._weight_files())

    def _weight_files(self) -> list[Path]:
        folder = self.folder()
        return sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))

    def download(self, *patterns: str) -> Path:
        """Its folder, with the files that match."""
        if not self.is_local:
            from huggingface_hub import snapshot_download

            snapshot_download(self.name, revision=self.commit(), allow_patterns=list(patterns))
        return self.folder()

    def folder(self) -> Path:
        """Where its files are. Of a hub model, only the configuration is sure to be there."""
        if self.is_local:
            if not any(Path(self.name, file).is_file() for file in _DESCRIPTIONS):
                raise UsageError(
                    f"there is no model in {self.name}: it should be a folder with a config.json"
                )
            return Path(self.name)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import HFValidationError

        try:
            for file in _DESCRIPTIONS:
                if isinstance(cached := try_to_load_from_cache(self.name, file, revision=self.revision), str):
                    return Path(cached).parent
            listed = {sibling.rfilename for sibling in self._hub_info().siblings or ()}
            for file in filter(listed.__contains__, _DESCRIPTIONS):
                return Path(hf_hub_download(self.name, file, revision=self.revision)).parent
        except HFValidationError:
            raise UsageError(f"the model '{self.name}' is neither a folder nor a hub name") from None
        except OSError as error:
            raise self._not_available(error) from error
        raise UsageError(f"the model '{self.name}' has no config.json, so transformers cannot load it")

    def _hub_info(self) -> ModelInfo:
        from huggingface_hub import model_info

        try:
            return model_info(self.name, revision=self.revision, timeout=10)
        except Exception as error:
            raise self._not_available(error) from error

    def _not_available(self, error: Exception) -> UsageError:
        what = f"'{self.name}'" + (f" at revision '{self.revision}'" if self.revision else "")
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            return UsageError(
                f"the model {what} is not a folder here, and the hub does not serve it (HTTP {status})."
                " Check the name; for a gated model, run `hf auth login`"
            )
        cause = getattr(error, "strerror", None) or type(error).__name__
        return UsageError(f"the model {what} is not downloaded, and cannot be fetched from the hub ({cause})")


def file_digest(path: Path) -> str:
    """A file is read again only after it has been touched."""

    def read() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    try:
        stat = path.stat()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return str(
        remember([path.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns], read)
    )


def _count_weights(file: Path) -> float:
    from safetensors import SafetensorError, safe_open

    if file.suffix == ".bin":
        config = json.loads(file.with_name("config.json").read_bytes())
        return file.stat().st_size / (
            2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4
        )
    try:
        with safe_open(file, framework="np") as tensors:
            return sum(prod(tensors.get_slice(name).get_shape()) for name in tensors.keys())  # noqa: SIM118
    except SafetensorError as error:
        raise UsageError(f"{file} is damaged ({error}); replace it") from None


class Pretrained(Component):
    """Options and checks for a component that runs one pretrained model on this machine."""

    harmless: ClassVar = frozenset({"device", "revision"})  # Their resolved forms are among the facts.
    libraries: ClassVar[tuple[str, ...]] = ("torch", "transformers")
    needs: ClassVar[Shape | None] = None

    model: ModelName
    """A hub name, or a folder."""
    revision: str | None = None
    """A hub branch, tag or commit. By default, the main branch as it was first downloaded."""
    device: Device = "auto"
    """cpu, mps, cuda or cuda:N; auto takes a GPU if there is one."""
    trust_remote_code: bool = False
    """Run Python code that comes with the model."""

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.model, self.revision)

    @property
    def placement(self) -> Placement:
        return place(self.device, "float32")

    @property
    def bytes_per_parameter(self) -> int:
        return self.placement.bytes_per_weight

    def loading_options(self) -> dict[str, Any]:
        """Arguments that make `from_pretrained` load exactly what the facts describe."""
        return {"revision": self.checkpoint.commit(), "trust_remote_code": self.trust_remote_code}

    def facts(self) -> Details:
        placement = self.placement
        where = {"device": placement.kind, "dtype": placement.dtype}
        return {**self.checkpoint.identity(), **where, **{name: version(name) for name in self.libraries}}

    def check(self, task: Task) -> None:
        placement = self.placement
        needed = (self.checkpoint.parameters() or 0) * self.bytes_per_parameter
        if needed > (usable := placement.usable_memory):
            raise DoesNotFitError(
                f"{self.model} does not fit: it needs {needed / 1e9:.0f} GB in {placement.dtype}, and"
                f" {placement.name} has {usable / 1e9:.0f} GB to give."
                " Use a smaller model or a larger device."
            )
        if self.needs and (shape := self.checkpoint.shape()) not in (self.needs, None):
            raise UsageError(f"{self.use} needs {self.needs}, but {self.model} is {shape}")

    def gpus(self) -> int:
        return int(self.device != "cpu")

    def downloads(self) -> list[str]:
        return [] if self.checkpoint.is_downloaded() else [self.model]
