"""Ask another author's plugin what it offers, in a process of its own, and only when it has changed.

So one that is slow, or that crashes, is not imported by a run that has all its names from others.
"""

import json
import logging
import subprocess
import sys
import time
from contextlib import redirect_stdout
from datetime import date
from functools import cache
from importlib.metadata import EntryPoint
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from absa_bench.errors import UsageError, explain
from absa_bench.registry.importing import drop_stale_bytecode
from absa_bench.registry.offers import Named, components_of
from absa_bench.storage.cache import remember
from absa_bench.storage.keys import digest
from absa_bench.storage.sources import package_files, top_of

SLOW_SECONDS, PATIENCE_SECONDS = 1, 5
ADVICE = "its hook module should import nothing heavy"

log = logging.getLogger(__name__)


def probe(entry: EntryPoint) -> Named | None:
    """None if it takes too long. A fault is raised, and is not remembered beyond this process."""
    assert entry.dist
    # Installing anything touches the distribution's folder, and may change what the hooks say.
    paths = [Path(str(entry.dist.locate_file(""))), *package_files(top_of(entry.value)).values()]
    state = digest(entry.value, [(path, path.stat().st_ctime_ns, path.stat().st_size) for path in paths])
    if isinstance(found := _probed(state, entry.value, entry.dist.name), UsageError):
        raise found
    return found


def python_calling(function: Any) -> list[str]:
    """A command that calls `function` with its further arguments, and finds modules as this process does."""
    code = (
        f"import sys; sys.path[:] = {[*map(str, sys.path)]!r}\n"
        f"from {function.__module__} import {function.__name__} as main; main(*sys.argv[1:])"
    )
    return [sys.executable, "-c", code]


@cache
def _probed(state: str, module: str, package: str) -> Named | UsageError | None:
    def ask_once_a_day() -> object:
        """The machine may only have been busy."""
        if (answer := remember([state, date.today()], lambda: _ask(module, package))) is None:
            raise TimeoutError
        return answer

    try:
        return list(remember(state, ask_once_a_day))
    except TimeoutError:
        return None
    except UsageError as error:
        return error


def _ask(module: str, package: str) -> Named | None:
    drop_stale_bytecode(top_of(module))
    command = [*python_calling(_answer), module]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_SECONDS
        )
        answer = json.loads(done.stdout.splitlines()[-1])
    except subprocess.TimeoutExpired:
        log.warning(
            "%s is slow to import, so it is loaded only for a name that no other has; %s", package, ADVICE
        )
        return None
    except IndexError, ValueError:
        raise UsageError(f"importing it ends Python, with status {done.returncode}") from None
    if "error" in answer:
        raise UsageError(answer["error"])
    if answer["seconds"] > SLOW_SECONDS:
        log.warning("%s is slow to import (%.1f s); %s", package, answer["seconds"], ADVICE)
    return list(answer["named"])


def _answer(module: str) -> None:
    started = time.perf_counter()
    try:
        with redirect_stdout(sys.stderr):
            named = components_of(resolve_name(module))
        answer = json.dumps({"named": named, "seconds": time.perf_counter() - started})
    except (Exception, SystemExit) as error:
        answer = json.dumps({"error": explain(error)})
    print(f"\n{answer}")
