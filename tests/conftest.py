import os
import shutil
import sys
from textwrap import dedent

import pytest
from hypothesis import HealthCheck, settings

from support import guessers
from support import ledger as ledgers
from support.models import save_bart, save_bert, save_causal_lm, save_nli, save_resnet, save_t5
from support.server import Server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """An empty working directory and cache, and none of the developer's keys."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ABSA_BENCH_CACHE", str(tmp_path / "cache"))
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def same_random_tensors():
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


def _lacking(reason):
    (pytest.fail if os.environ.get("ABSA_BENCH_SKIP_NOTHING") else pytest.skip)(reason)


def _needs(variable, what):
    if not os.path.isdir(os.environ.get(variable, "")):  # noqa: PTH112
        _lacking(f"{variable} does not name a folder with {what}")


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or _lacking(f"{name} is not installed")


@pytest.fixture
def mirror():
    _needs("ABSA_BENCH_MIRROR", "the papers' datasets")


@pytest.fixture
def nltk_data():
    _needs("NLTK_DATA", "NLTK's tagger")


@pytest.fixture
def server():
    with Server() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def tiny_lm(tmp_path_factory):
    folder = save_causal_lm(tmp_path_factory.mktemp("tiny-lm"))
    return {"use": "transformers", "model": folder, "dtype": "float32", "max_tokens": 12}


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("tiny-bert"))


@pytest.fixture(scope="session")
def tiny_nli(tmp_path_factory, tiny_bert):
    return save_nli(tmp_path_factory.mktemp("tiny-nli"), tiny_bert)


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    return save_t5(tmp_path_factory.mktemp("tiny-t5"))


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    return save_bart(tmp_path_factory.mktemp("tiny-bart"))


@pytest.fixture(scope="session")
def tiny_resnet(tmp_path_factory):
    return {"use": "resnet", "model": save_resnet(tmp_path_factory.mktemp("tiny-resnet"))}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a module as a third-party distribution, for this process and those that it starts."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    installed = []

    def install(name, source, **hooks):
        """`hooks` gives each kind's classes by name, as in `retrievers={"last": "Last"}`."""
        lines = ["from absa_bench import *", dedent(source)]
        for kinds, classes in hooks.items():
            targets = {use: f"{name}:{cls}" for use, cls in classes.items()}
            lines.append(f"@hookimpl\ndef absa_bench_{kinds}():\n    return {targets}")
        (site / f"{name}.py").write_text("\n".join(lines))
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[absa_bench]\n{name} = {name}\n")
        installed.append(name)
        return site

    yield install
    for name in installed:
        sys.modules.pop(name, None)


@pytest.fixture
def guessing(install):
    install("guessing", guessers.PLUGIN, heads={"guesser": "Guesser", "scripted": "Scripted"})


@pytest.fixture
def ledger(install, tmp_path):
    install("ledgering", ledgers.PLUGIN.replace("LEDGER", repr(str(tmp_path / "ledger"))), **ledgers.HOOKS)
