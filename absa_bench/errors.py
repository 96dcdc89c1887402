"""Errors whose message is written for the user, and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AbsaBenchError(Exception):
    """Something failed for a known reason. Inside a cell, it fails that cell alone."""


class UsageError(AbsaBenchError):
    """The request is wrong: a spec, an option, a file or the environment."""


class DoesNotFitError(UsageError):
    """A model needs more memory than this machine has."""


class UnavailableError(AbsaBenchError):
    """An LLM can answer nothing more in this run, so it is not asked again."""


class StorageError(AbsaBenchError):
    """Work cannot be saved, so the whole run stops."""


class WorkerLostError(AbsaBenchError):
    """An executor's worker has died, so its step runs again on another."""


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is not valid, with the nearest name that is, or else with all of them."""
    names = sorted(set(valid))
    by_lower_case = {valid_name.lower(): valid_name for valid_name in names}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"unknown {what} '{name}'; did you mean '{by_lower_case[nearest[0]]}'?"
    return f"unknown {what} '{name}'; {choices(names)}"


def choices(valid: Iterable[str]) -> str:
    if not (names := sorted(set(valid))):
        return "there are none"
    return f"choose from: {', '.join(names[:30])}{', ...' * (len(names) > 30)}"


def explain(error: BaseException) -> str:
    """A message for any error: ours speak for themselves, others need their type."""
    return str(error) if isinstance(error, AbsaBenchError) else f"{type(error).__name__}: {error}"
