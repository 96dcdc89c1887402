import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from absa_bench import UsageError, plan
from support import cli, column, icl_spec, run, save

RED, WHITE = (255, 0, 0), (255, 255, 255)


def posts(*names, **options):
    rows = [{"text": f"post {n}", "image": name, "labels": []} for n, name in enumerate(names)]
    file = str(save("".join(json.dumps(row) + "\n" for row in rows), "data/posts.jsonl"))
    return {"name": "mine", "train": file, "test": file} | options


@pytest.fixture
def seen(server):
    """What a vision API is shown of each image: its size, and its top left pixel."""
    Path("data").mkdir()
    server.script = lambda call: json.dumps([call.image.size, call.image.getpixel((0, 0))])

    def seen(*names, **options):
        results = run(icl_spec(server.llm(), [posts(*names, **options)], 99, shots=0, images=True))
        return [
            (tuple(size), pytest.approx(tuple(pixel), abs=4))
            for size, pixel in map(json.loads, column(results, "output"))
        ], results

    return seen


def test_every_kind_of_file_is_seen_as_a_person_sees_it(seen, server):
    Image.new("L", (8, 8), 100).save("data/grey.jpg")
    Image.new("I;16", (8, 8), 100 * 257).save("data/deep.png")
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save("data/print.jpg")
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save("data/clear.png")
    Image.new("RGB", (8, 8), "red").save(
        "data/moving.gif", save_all=True, append_images=[Image.new("RGB", (8, 8), "blue")]
    )
    Image.new("RGB", (8, 8), "red").save("data/misnamed.jpg", "PNG")
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "my camera"
    Image.new("RGB", (4096, 2048), "red").save("data/turned.jpg", exif=exif)
    found, _ = seen(
        "grey.jpg", "deep.png", "print.jpg", "clear.png", "moving.gif", "misnamed.jpg", "turned.jpg"
    )
    assert found == [((8, 8), pixel) for pixel in [(100,) * 3, (100,) * 3, RED, WHITE, RED, RED]] + [
        ((512, 1024), RED)
    ]
    assert not any(call.image.getexif() for call in server.calls)


def test_unreadable_images_are_blank_counted_and_named(seen):
    Image.effect_noise((64, 64), 50).save("data/whole.jpg")
    Path("data/cut.jpg").write_bytes(Path("data/whole.jpg").read_bytes()[:900])
    Path("data/page.jpg").write_text("<html>")
    found, results = seen("whole.jpg", "cut.jpg", "page.jpg", "gone.jpg", None)
    assert found[1:] == [((224, 224), WHITE)] * 4
    assert results.cells[0].notes == [
        "mine: 3 missing or unreadable images are blank: cut.jpg, gone.jpg, page.jpg",
        "mine: 1 examples name no image, and have a blank one",
    ]


def test_replies_follow_an_images_contents_not_its_place(seen, server):
    Image.new("RGB", (8, 8), "red").save("data/a.png")
    seen("a.png")
    shutil.copytree("data", "moved")
    assert seen("a.png", images="moved")[1].cells[0].stored
    Image.new("RGB", (8, 8), "white").save("data/a.png")
    assert (seen("a.png")[0], len(server.calls)) == ([((8, 8), WHITE)], 2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../a.png", "is outside"),
        ("..\\a.png", "is outside"),
        ("{}/a.png", "is outside"),
        ("huge.png", "over the limit"),
        ("gone.png", "holds none of the images"),
    ],
)
def test_what_is_refused(seen, server, name, message):
    Image.new("RGB", (8, 8)).save("a.png")
    Image.new("1", (11_000, 10_000)).save("data/huge.png")
    with pytest.raises(UsageError, match=message):
        seen(name.format(Path.cwd()))
    assert not server.calls


@pytest.mark.usefixtures("mirror")
def test_twitter_needs_its_images_only_for_a_system_that_sees_them(server):
    spec = icl_spec(server.llm(), ["twitter2015"], images=[False, True], limit=1)
    assert [cell.status for cell in plan(spec).cells] == ["pending", "blocked"]
    done = cli("run", save(spec))
    assert (done.returncode, "IJCAI2019_data.zip" in done.stderr, "pixels: false" in done.stderr) == (
        2,
        True,
        True,
    )
    results = run(spec, set={"datasets.0.pixels": False})
    assert [cell.notes for cell in results.cells] == [
        [],
        ["twitter2015: run without pixels: every image is blank"],
    ]


def test_a_text_model_or_a_text_dataset_is_refused(server, tiny_lm):
    with pytest.raises(UsageError, match="cannot be shown images"):
        run(icl_spec(tiny_lm, ["picture-demo"], images=True))
    with pytest.raises(UsageError, match="demo has no images"):
        run(icl_spec(server.llm(), images=True))


def test_a_real_vision_model_sees_the_picture():
    template = {
        "instruction": "",
        "demonstration": "{text} <image>\nWhat colour is the circle? One word.{labels}",
    }
    results = run(
        icl_spec(
            {"use": "vision", "max_tokens": 6}, ["picture-demo"], 3, shots=0, images=True, template=template
        )
    )
    assert [output.lower().strip(".") for output in column(results, "output")] == ["green", "blue", "red"]
