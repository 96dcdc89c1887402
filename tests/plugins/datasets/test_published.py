import hashlib
from pathlib import Path

import pytest

from absa_bench import UsageError, data, read_examples
from absa_bench_plugins.toolkit.downloads import Repository
from support import save
from support.server import Response

COUNTS = {
    "lap14": [(1324, 2079), (150, 249), (416, 638)],
    "rest14": [(1848, 3335), (150, 273), (607, 1120)],
    "books": [(1511, 1972), (211, 275), (421, 563)],
    "clothing": [(1144, 1409), (159, 198), (318, 376)],
}
SHA256 = hashlib.sha256(b"content").hexdigest()


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("name", COUNTS)
def test_counts_and_offsets(name):
    splits = data(name, to="all.jsonl").splits
    assert list(splits) == ["train", "dev", "test"]
    assert [(split.examples, split.labels) for split in splits.values()] == COUNTS[name]
    # Reading checks each label's offsets against its text.
    assert all(label.end for example in read_examples(Path("all.jsonl")).examples for label in example.labels)


def test_the_demo_has_every_aspect_in_its_text_and_no_copies():
    summary = data("demo")
    assert not summary.overlap
    assert {(split.aspects_not_in_text, split.duplicates) for split in summary.splits.values()} == {(0, 0)}


@pytest.fixture
def repository(server, monkeypatch):
    monkeypatch.setenv("ABSA_BENCH_MIRROR", "mirror")
    server.script = lambda call: Response(b"content")
    return Repository("owner/repo", "abc123", server.url)


def test_a_file_is_downloaded_once_from_its_pinned_address_and_again_if_truncated(repository, server):
    assert [repository.fetch("a/b.txt", SHA256).read_text() for _ in range(2)] == ["content"] * 2
    assert [call.path for call in server.calls] == ["/owner/repo/abc123/a/b.txt"]
    next(Path("cache").rglob("*b.txt")).write_text("con")
    assert repository.fetch("a/b.txt", SHA256).read_text() == "content"


@pytest.mark.parametrize(
    ("response", "cause"), [(Response(b"other"), "wrong checksum"), (Response(b"", 404), "HTTP")]
)
def test_a_failed_download_says_how_to_use_a_mirror(repository, server, response, cause):
    server.script = lambda call: response
    with pytest.raises(UsageError, match=rf"{cause}.*ABSA_BENCH_MIRROR.*owner/repo/a/b.txt"):
        repository.fetch("a/b.txt", SHA256).read_text()


def test_the_mirror_comes_first_and_is_checked_too(repository, server):
    file = save("content", "mirror/owner/repo/a/b.txt")
    assert repository.fetch("a/b.txt", SHA256).read_text() == "content"
    file.write_text("edited")
    with pytest.raises(UsageError, match="wrong checksum"):
        repository.fetch("a/b.txt", SHA256).read_text()
    assert not server.calls
