"""On posts where only the picture or only a rationale tells the polarity, who learns it?"""

import json
from pathlib import Path

import pytest

from absa_bench import UsageError, cache_info, plan
from absa_bench_plugins.datasets.picture_demo import PictureDemo
from support import column, fitted, run, save
from support.server import completion

CHANCE = 100 / 3
MOODS = {"positive": "great", "neutral": "fine", "negative": "slow"}
EXAMPLES = [example for split in PictureDemo().load().values() for example in split.examples]


def spec(*systems, **options):
    return {"datasets": [{"use": "picture-demo"} | options], "systems": list(systems)}


def rationale_file(kind):
    rows = [
        {"text": each.text, "image": each.image, "image_rationale": "a room", "text_rationale": "a room"}
        | {f"{kind}_rationale": f"it was {MOODS[each.labels[0].polarity]}"}
        for each in EXAMPLES
    ]
    return str(save("".join(json.dumps(row) + "\n" for row in rows), "rationales.jsonl"))


@pytest.mark.parametrize("head", ["vlp-mabsa", "aom", "lrsa", "jml", "umt", "rpbert"])
def test_a_multimodal_model_learns_what_only_the_picture_tells(system, head):
    longer = {"epochs": 140, "learning_rate": 0.002} if head == "aom" else {}
    (cell,) = run(spec(system(head, **longer))).cells
    assert cell.metrics["f1"] > 80
    assert cell.subtasks["classification"]["accuracy"] > 85


@pytest.mark.parametrize("head", ["bart", "span", "d-gcn"])
def test_a_text_model_finds_the_aspects_and_stays_at_chance(system, head):
    (cell,) = run(spec(system(head))).cells
    assert cell.subtasks["extraction"]["f1"] > 80
    assert cell.subtasks["classification"]["accuracy"] == pytest.approx(CHANCE)
    assert cell.metrics["f1"] < CHANCE + 5
    assert cache_info().kinds["features"].entries == 0


@pytest.mark.parametrize(
    ("kind", "options"), [("image", {}), ("text", {"fusion": "dual_attention", "backbone": "vlp"})]
)
def test_lrsa_learns_what_only_a_rationale_tells_and_loses_it_without(system, kind, options):
    other = {"image": "text", "text": "image"}[kind]
    lrsa = system(
        "lrsa",
        rationale_file=rationale_file(kind),
        rationales=["both", other],
        image_encoder=None,
        epochs=160 if options else 80,
        learning_rate=0.002,
        **options,
    )
    both, without = run(spec(lrsa)).cells
    assert both.metrics["f1"] > 80
    assert without.subtasks["classification"]["accuracy"] == pytest.approx(CHANCE)


def test_rationales_are_asked_once_with_the_image_and_no_label_and_refusals_are_counted(system, server):
    def script(call):
        red, green, _ = call.image.getpixel((112, 112))
        return (
            completion(None, refusal="No.")
            if red > 200 and "describe" in call.prompt
            else f"green is {green > 100}"
        )

    server.script = script
    lrsa = system("lrsa", rationales="both", rationale_llm=server.llm(), epochs=[1, 2])
    (usage,) = plan(spec(lrsa)).usage
    results = run(spec(lrsa))
    assert usage.requests == len(server.calls) == 2 * len(EXAMPLES)
    assert not any(word in call.prompt for call in server.calls for word in MOODS)
    assert results.cells[0].flags == {"image rationale: refusal": 8}
    assert fitted(results)["rationale_problems"] == {"image rationale: refusal": 20}
    assert column(results, "text_rationale")[:3] == ["green is True", "green is False", "green is False"]
    assert cache_info().kinds["features"].entries == 1


def test_a_rationale_file_that_lacks_a_post_is_refused_before_any_work(system):
    file = Path(rationale_file("text"))
    file.write_text(file.read_text().partition("\n")[2])
    with pytest.raises(UsageError, match="1 examples, such as train-0"):
        run(spec(system("lrsa", rationales="text", rationale_file=str(file))))


@pytest.mark.parametrize("head", ["aom", "jml", "rpbert"])
def test_relation_data_is_trained_on_and_its_absence_is_labelled(system, head):
    rows = [
        {
            "words": ["the", "room", "view"],
            "image_id": each.image,
            "ifpairs": [0, int(each.labels[0].polarity == "positive")],
        }
        for each in EXAMPLES[:24]
    ]
    stage = {"relation_epochs": 30, "relation_rate": 0.005} if head != "rpbert" else {}
    own = system(
        head,
        epochs=1,
        relations=[str(save(rows, "relations.json")), None],
        relation_images=str(PictureDemo().image_folder()),
        **stage,
    )
    results = run(spec(own))
    assert ["reduced (no text-image relation training)" in cell.notes for cell in results.cells] == [
        False,
        True,
    ]
    assert fitted(results, 0)["losses"] != fitted(results, 1)["losses"]
    if stage:
        losses = fitted(results)["relations"]["losses"]
        assert losses[-1] < 0.5 * losses[0]


def test_vlps_pretraining_teaches_the_task_before_any_label_does(system):
    rows = [
        {
            "text": each.text,
            "image": each.image,
            "aspects": [each.labels[0].aspect],
            "sentiment": each.labels[0].polarity,
        }
        for each in EXAMPLES[:48]
    ]
    posts = str(save("".join(json.dumps(row) + "\n" for row in rows), "posts.jsonl"))
    stage = {
        "pretraining_images": str(PictureDemo().image_folder()),
        "pretraining_epochs": 25,
        "pretraining_rate": 0.005,
    }
    lexicon = str(save("today\t0.5\r\n", "lexicon.txt"))
    results = run(spec(system("vlp-mabsa", epochs=2, pretraining=[posts, None], lexicon=lexicon, **stage)))
    assert fitted(results)["pretraining"]["tasks"] == 3
    assert results.cells[0].metrics["f1"] > results.cells[1].metrics["f1"] + 20
    assert "reduced (no pre-training; grid features, not regions)" in results.cells[1].notes


@pytest.mark.parametrize("head", ["bart", "aom", "jml", "span", "d-gcn", "umt", "rpbert"])
def test_odd_posts_in_16_bits(system, head):
    texts = ["", "\u200b", "汤很好喝 🙂", "<s> [CLS] </s>", "very " * 300 + "soup", "soup, soup"]
    rows = [
        {
            "text": text,
            "image": "train-0.jpg",
            "labels": [{"aspect": "soup", "polarity": "neutral"}] * ("soup" in text),
        }
        for text in texts
    ]
    file = str(save("".join(json.dumps(row) + "\n" for row in rows), "odd.jsonl"))
    mine = {"train": file, "dev": file, "test": file, "images": str(PictureDemo().image_folder())}
    results = run({"datasets": [mine], "systems": [system(head, epochs=1, batch_size=1, dtype="bfloat16")]})
    assert (results.failed, results.cells[0].flags) == ([], {"text cut short": 1})


def test_a_malformed_lexicon_and_test_posts_among_the_pretraining_are_refused_before_any_work(system):
    with pytest.raises(UsageError, match=r"lexicon.txt:2"):
        run(spec(system("aom", lexicon=str(save("good\t0.5\nbad\tvery\n", "lexicon.txt")))))
    posts = save(json.dumps({"text": EXAMPLES[-1].text, "image": EXAMPLES[-1].image}), "posts.jsonl")
    with pytest.raises(UsageError, match="would learn from 1 test examples"):
        run(
            spec(
                system(
                    "vlp-mabsa", pretraining=str(posts), pretraining_images=str(PictureDemo().image_folder())
                )
            )
        )


def test_seeds_share_their_rationales(system, server):
    server.script = lambda call: "a room"
    lrsa = system("lrsa", rationales="image", rationale_llm=server.llm(temperature=None), epochs=1)
    assert not run(spec(lrsa) | {"seeds": [0, 1]}).failed
    assert len(server.calls) == len(EXAMPLES)
