"""Penn Treebank part-of-speech tags."""

import socket
from collections.abc import Callable
from typing import Literal

from absa_bench import UsageError, cache_folder

TaggerName = Literal["nltk", "pattern"]

_NLTK_MODEL = "averaged_perceptron_tagger_eng"


def load_tagger(name: TaggerName) -> Callable[[str], list[str]]:
    """A function from a sentence to its tags."""
    from nltk import word_tokenize

    tag = _nltk_tagger() if name == "nltk" else _pattern_tagger()
    return lambda text: [each for _, each in tag(word_tokenize(text, preserve_line=True))]


def _pattern_tagger() -> Callable[[list[str]], list[tuple[str, str]]]:
    from textblob.en.taggers import PatternTagger

    tagger = PatternTagger()
    return lambda words: tagger.tag(" ".join(words), tokenize=False)


def _nltk_tagger() -> Callable[[list[str]], list[tuple[str, str]]]:
    from nltk import PerceptronTagger

    fetch_nltk_tagger()
    tagger = PerceptronTagger()
    return lambda words: tagger.tag(words)


def fetch_nltk_tagger() -> None:
    """Download NLTK's tagger into the cache, unless NLTK already finds it."""
    import nltk
    from filelock import FileLock

    folder = cache_folder() / "fetched" / "nltk"
    if str(folder) not in nltk.data.path:
        nltk.data.path.append(str(folder))
    with FileLock(cache_folder() / "locks" / "nltk"):
        try:
            nltk.data.find(f"taggers/{_NLTK_MODEL}/")
        except LookupError:
            _download(str(folder))


def _download(folder: str) -> None:
    import nltk

    # NLTK sets no timeout, and a firewall that drops packets would hang the run.
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(20)
    try:
        nltk.download(_NLTK_MODEL, download_dir=folder, quiet=True, raise_on_error=True)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"cannot download NLTK's {_NLTK_MODEL}. Point NLTK_DATA at a folder that has it, or give the"
            " retriever `tagger: pattern`, which needs no download"
        ) from error
    finally:
        socket.setdefaulttimeout(timeout)
