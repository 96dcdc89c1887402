import pytest
from jsonschema import Draft202012Validator

from absa_bench import spec_schema
from absa_bench.specs.source import read_file
from support import ROOT


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema := spec_schema())
    return Draft202012Validator(schema)


def test_every_bundled_spec_is_valid(validator):
    for file in [*ROOT.glob("benchmarks/*.yaml"), *ROOT.glob("benchmarks/*/common.yaml")]:
        validator.validate(read_file(file))


@pytest.mark.parametrize(
    "spec",
    [
        {"sytems": []},
        {"systems": [{"head": "icl", "shot": 2}]},
        {"systems": [{"head": "icl", "shots": ["two"]}]},
        {"systems": [{"head": "icl", "retriever": [{"use": "bm25", "k2": 1}]}]},
        {"components": {"reader": {"use": "transformers", "dtype": "int3"}}},
        {"profiles": {"cpu": {"limit": "few"}}},
        {"datasets": [{"use": "lap14", "match": {"by": "colour"}}]},
    ],
)
def test_a_mistake_is_marked(validator, spec):
    assert not validator.is_valid(spec)
