from pathlib import Path

import pytest

from absa_bench import UsageError, plan
from support import dataset, run, save

SPEC = """\
name: example
datasets: [demo]
components:
  reader: {use: openai, model: big, base_url: "http://127.0.0.1:9/v1", max_tokens: 50}
systems:
  - head: icl
    llm: reader
    retriever: [random, bm25]
    shots: [2, 4]
profiles:
  small:
    components: {reader: {model: small}}
"""


def systems(spec=SPEC, **options):
    return [cell.system for cell in plan(save(spec), **options).cells]


def test_lists_in_a_system_are_axes():
    cells = plan(save(SPEC), set={"seeds": [0, 1]}).cells
    assert len(cells) == 8
    assert cells[-1].axes == {"head": "icl", "retriever": "bm25", "shots": 4, "llm": "big"}
    assert (cells[-1].system, cells[-1].seed) == ("bm25, 4-shot, big", 1)


def test_a_sweep_inside_a_component_is_an_axis_and_a_list_is_not():
    cells = plan(
        save(SPEC),
        set=[
            "systems.0={shots: 2, retriever: {use: bm25, k1: {sweep: [1, 2]}}}",
            "components.reader.stop=[a, b]",
        ],
    ).cells
    assert [cell.axes["retriever.k1"] for cell in cells] == [1, 2]
    assert cells[0].system == "bm25, 2-shot, big (retriever.k1=1.0)"


def test_a_sweep_in_a_named_component_names_each_model_once():
    found = systems(set=["components.reader.model={sweep: [a, b]}"], only=["retriever=bm25", "shots=2"])
    assert found == ["bm25, 2-shot, a", "bm25, 2-shot, b"]


def test_a_named_system_with_axes_gets_distinct_names():
    assert systems(set={"systems.0.name": "Ours", "systems.0.retriever": "bm25"}) == [
        "Ours (shots=2)",
        "Ours (shots=4)",
    ]


def test_extends_then_profile_then_set():
    save(SPEC, "base/base.yaml")
    child = "extends: base/base.yaml\nseeds: [3]\ncomponents: {reader: {model: child}}"
    assert systems(child)[0].endswith("child")
    assert systems(child, profile="small")[0].endswith("small")
    assert systems(child, profile="small", set=["components.reader.model=mine"])[0].endswith("mine")


def test_mappings_merge_and_lists_replace(server):
    overrides = {"components.reader": {"base_url": server.url}, "systems.0.shots": [1]}
    results = run(save(SPEC), profile="small", set=overrides, limit=1)
    assert [cell.axes["shots"] for cell in results.cells] == [1, 1]
    assert (server.calls[0].body["model"], server.calls[0].body["max_tokens"]) == ("small", 50)


def test_swapping_a_backend_drops_the_options_it_lacks(server):
    swap = {"components.reader": server.llm(), "datasets": ["demo"]}
    results = run("table3", set=swap, only={"retriever": "bm25"}, limit=1)
    assert "dtype" not in results.cells[0].provenance["options"]["llm"]


def test_paths_are_relative_to_the_file_that_has_them():
    Path("base").mkdir()
    files = dataset(["a b"] * 4, ["c", "d"], name="base/mine")
    assert files["train"] == "base/mine-train.jsonl"
    save(
        SPEC.replace("[demo]", "[{name: x, train: mine-train.jsonl, test: mine-test.jsonl}]"),
        "base/base.yaml",
    )
    assert plan(save("extends: ../base/base.yaml", "other/child.yaml")).cells[0].examples == 2


@pytest.mark.parametrize(
    ("only", "count"),
    [
        (["retriever=bm25"], 2),
        (["retriever=bm25", "retriever=random", "shots=4"], 2),
        (["retriever=bm25,random"], 4),
        (["system=bm25, 4-shot, big"], 1),
        (["llm=reader", "llm=big", "dataset=demo", "seed=0", "head=icl"], 4),
        ({"shots": 2, "retriever": ["bm25"]}, 1),
    ],
)
def test_only(only, count):
    assert len(systems(only=only)) == count


def test_scientific_notation_is_a_number():
    assert len(systems(SPEC.replace("max_tokens: 50", "timeout: 3e1"))) == 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows(encoding):
    Path("windows.yaml").write_bytes(SPEC.replace("\n", "\r\n").encode(encoding))
    assert len(plan("windows.yaml").cells) == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("datasets:", "dataset:", "spec.yaml:2: unknown key 'dataset'; did you mean 'datasets'?"),
        ("shots:", "shot:", "spec.yaml:9: icl: unknown option 'shot'; did you mean 'shots'?"),
        (
            "max_tokens",
            "max_token",
            "spec.yaml:4: openai: unknown option 'max_token'; did you mean 'max_tokens'?",
        ),
        ("bm25]", "bm52]", "spec.yaml:8: unknown retriever 'bm52'; did you mean 'bm25'?"),
        ("llm: reader", "llm: raeder", "spec.yaml:7: unknown llm 'raeder'; did you mean 'reader'?"),
        ("[demo]", "[lap41]", "spec.yaml:2: unknown dataset 'lap41'; did you mean 'lap14'?"),
        ("[demo]", "[{name: lap14, note: x}]", "write `use: lap14`"),
        ("systems:", "  bm25: {k1: 2}\nsystems:", "spec.yaml:5: the component 'bm25' needs a `use`"),
        ("[2, 4]", "2\n    use: bm25", "spec.yaml:10: a system has a `head`, not a `use`"),
        ("[demo]", "[demo, demo]", "spec.yaml:2: two datasets are both called 'demo'"),
        ("[demo]", "[{name: x, train: a}]", "spec.yaml:2: files: give `train` and `test`"),
        ("[2, 4]", "[2, '4']", "spec.yaml:9: icl.shots: Input should be a valid integer"),
        ("[2, 4]", "true", "spec.yaml:9: icl.shots: Input should be a valid integer"),
        ("[2, 4]", "-1", "spec.yaml:9: icl.shots: Input should be greater than or equal to 0"),
        ("[2, 4]", "[]", "spec.yaml:9: shots: an axis needs a list of at least one value"),
        ("[2, 4]", "2\n    shots: 4", "spec.yaml:10: the key 'shots' is written twice"),
        (
            "[2, 4]",
            "2\n    template: {instrucion: x}",
            "spec.yaml:10: icl.template: unknown key 'instrucion'; did",
        ),
        ("max_tokens: 50", "max_tokens: [1, 2]", "write {sweep: [...]}"),
        ("    llm: reader\n", "", "spec.yaml:6: icl: 'llm' is required"),
        ("    retriever: [random, bm25]\n", "", "2 shots need a `retriever`"),
        ("head: icl\n    llm", "llm", "spec.yaml:6: a system needs a `head`"),
        ("    components: {r", "    component: {r", "spec.yaml:12: unknown key 'component'"),
        ("systems:", "  spare: {use: bm25, k: 1}\nsystems:", "spec.yaml:5: bm25: unknown option 'k'"),
        ("name: example", "pool: {sise: 3}", "spec.yaml:1: pool: unknown key 'sise'; did you mean 'size'?"),
        ("name: example", "seeds: [1, 1]", "spec.yaml:1: seeds: a seed is listed twice"),
        ("name: example", "extends: spec.yaml", "extends itself"),
        ("name: example", "extends: gone.yaml", "spec.yaml:1: there is no file"),
        ("[random, bm25]", "[random, bm25", "not valid YAML"),
        ("example", "!!python/object/apply:os.getcwd []", "spec.yaml:1: not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    assert old in SPEC
    with pytest.raises(UsageError) as error:
        systems(SPEC.replace(old, new))
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profile": "smal"}, "unknown profile 'smal'; did you mean 'small'?"),
        ({"set": ["name=\x01"]}, "--set name: not valid YAML"),
        ({"set": ["pool"]}, "--set takes KEY=VALUE"),
        ({"set": ["pol=3"]}, "--set pol: unknown key 'pol'; did you mean 'pool'?"),
        ({"set": ["systems.3.shots=1"]}, "'3' must be a position in the list, from 0 to 0"),
        ({"set": ["components.raeder.model=x"]}, "unknown component 'raeder'; did you mean 'reader'?"),
        ({"only": ["retreiver=bm25"]}, "unknown axis 'retreiver'; did you mean 'retriever'?"),
        ({"only": ["shots=8"]}, "unknown shots '8'; choose from: 2, 4"),
        ({"only": ["shots=2", "system=bm25, 4-shot, big"]}, "no cell has all of those values"),
        ({"limit": 0}, "limit: Input should be greater than or equal to 1"),
    ],
)
def test_a_mistaken_option_is_named(options, message):
    with pytest.raises(UsageError) as error:
        systems(**options)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20)),
        "a: &a [*a]",
        "a: " + "[" * 5000 + "]" * 5000,
        "#" * 1_000_001,
        SPEC.replace("[2, 4]", str(list(range(1000)))).replace(
            ": 50", f": {{sweep: {list(range(1, 1000))}}}"
        ),
    ],
    ids=["aliases", "loop", "depth", "size", "cells"],
)
def test_a_spec_past_a_limit_is_refused(text):
    with pytest.raises(UsageError, match="over the limit"):
        systems(text)
