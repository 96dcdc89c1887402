"""If one of the first three fails, run `python benchmarks/publish.py`."""

import re

import pytest
from PIL import Image

import publish


@pytest.mark.parametrize("page", publish.PAGES, ids=lambda page: page.name)
def test_figures_equal_the_committed_results(page):
    assert page.read_text(encoding="utf-8") == publish.refreshed(page)


def test_the_screenshot_shows_the_committed_results():
    with Image.open(publish.SCREENSHOT) as image:
        assert image.info["subject"] == publish.screenshot_subject()


def test_the_schema_is_that_of_the_options_classes():
    assert publish.SCHEMA.read_text(encoding="utf-8") == publish.schema()


def test_committed_results_hold_no_path():
    for file in publish.RESULTS.rglob("*.json*"):
        assert not publish.ABSOLUTE_PATH.search(file.read_text(encoding="utf-8")), file


@pytest.mark.parametrize("page", publish.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, _, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)(#([^)]*))?\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
