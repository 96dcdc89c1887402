"""The page, in headless Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from absa_bench import report
from support import dataset, icl_spec, rows, run
from support.guessers import contest

VIEWS = ["Leaderboard", "Charts", "Head to head", "Mistakes", "Retrieval", "Examples", "Provenance"]
ATTACK = '</script><!--<img src=x onerror="alert(1)">'
REPLY = f"[[soup, positive]] {ATTACK}"


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser):
    """Open a report. A script's error, a dialog or a request for anything else fails the test."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(15_000)

    def visit(file, width=1280):
        page, address = context.new_page(), Path(file).resolve().as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url != address and faults.append(request.url))
        page.goto(address)
        return page

    yield visit
    context.close()
    assert not faults


@pytest.fixture
def board(guessing, visit):
    contest(
        "out",
        {
            "middle": 60,
            "best": 80,
            "broken": {"fails_on": 0},
            "close": {"knows": 78, "note": "reduced"},
            "low": 9,
        },
    )
    return visit("out/report.html")


@pytest.fixture
def prompted(server):
    """Two prompted systems, with markup in every text that users and servers supply."""
    pool = [(f"Fine soup {ATTACK}", ("soup", "positive")), ("Bad wine.", ("wine", "negative")), "We left."]
    test = [(f"😀 Cold soup {ATTACK}", ("soup", "negative")), ("Fine bread.", ("bread", "positive"))]
    server.script = lambda _: REPLY
    llm = server.llm() | {"name": ATTACK, "note": ATTACK}
    data = dataset(pool, test) | {"name": ATTACK}
    return run(icl_spec(llm, [data], shots=[1, 2]) | {"name": ATTACK, "description": ATTACK}, out="out")


def systems(page):
    return [name.split()[0] for name in page.locator("#board [scope=row]:visible").all_inner_texts()]


def view(page, name):
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("region", name=name)).to_be_visible()


def test_sorting_and_filtering_by_keyboard(board):
    heading = board.locator("#board").get_by_role("button", name="F1")
    for order in (
        "best close middle low broken",
        "low middle close best broken",
        "middle best broken close low",
    ):
        heading.press("Enter")
        assert systems(board) == order.split()
    board.get_by_label("Filter systems").fill("LO")
    assert systems(board) == ["close", "low"]


def test_ties_and_caveats_are_in_the_table(board):
    assert board.locator("#board .top b").all_inner_texts() == ["80.0", "78.0"]
    expect(board.get_by_role("row", name="close")).to_contain_text("reduced")
    expect(board.get_by_role("row", name="broken")).to_contain_text("failed")
    board.get_by_role("row", name="close").locator(".score").hover()
    assert board.locator("#board .tied b").all_inner_texts() == ["80.0", "78.0"]


def test_from_head_to_head_to_the_disagreements(board):
    view(board, "Head to head")
    expect(board.locator("#verdict")).to_contain_text("cannot be told apart")
    board.locator("#duel-b").select_option("middle")
    expect(board.locator("#verdict")).to_contain_text("A is better")
    board.get_by_role("button", name="See where they disagree").click()
    expect(board.locator("#found")).to_contain_text("20 of 100")
    board.get_by_label("Search").fill("DISH7")
    expect(board.locator("#found")).to_contain_text("10 of 100")
    board.locator("#example-kind").select_option("B has fewer mistakes than A")
    expect(board.locator("#found")).to_contain_text("0 of 100")


def test_long_lists_come_a_page_at_a_time(board):
    view(board, "Examples")
    for count in (40, 80):
        expect(board.locator("#sentences > details")).to_have_count(count)
        board.get_by_role("button", name="Show more").click()
    expect(board.locator("#sentences > details")).to_have_count(100)
    expect(board.get_by_role("button", name="Show more")).to_be_hidden()


def test_an_example_opens_to_its_demonstrations_prompt_and_reply(prompted, visit):
    page = visit("out/report.html")
    view(page, "Examples")
    page.locator("#example-a").select_option(index=0)
    page.locator("#example-kind").select_option("A: polarity")
    example = page.locator("#sentences > details")
    assert example.locator("summary > :nth-child(2) mark.negative").all_inner_texts() == ["soup"]
    example.locator("summary").press("Enter")
    expect(example.locator("li")).to_have_text(f"Fine soup {ATTACK}")
    prompt, reply = example.locator("pre").all_text_contents()
    assert (prompt, reply) == (rows(prompted)[0]["prompt"], REPLY)


def test_every_view_shows_markup_as_text_and_fits_a_phone(prompted, visit):
    page = visit("out/report.html", width=360)
    for name in VIEWS:
        view(page, name)
        expect(page.get_by_role("region", name=name)).to_contain_text(
            ATTACK if name != "Charts" else "F1 against shots"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
    assert page.locator("img").count() == 0


def test_a_page_without_the_texts_or_without_any_score(prompted, guessing, visit):
    assert "Cold soup" not in report(prompted, to="public.html", set={"examples": False})
    contest("failed", {"broken": {"fails_on": 0}})
    for file in ("public.html", "failed/report.html"):
        page = visit(file)
        for name in VIEWS:
            view(page, name)
        view(page, "Examples")
        expect(page.get_by_text("holds no predictions")).to_be_visible()
