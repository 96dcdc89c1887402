import json

import pytest

from absa_bench import UsageError, assert_conforms, check_plugin, list_components
from support import cli, save

BROKEN = """
import os, random, time
from pydantic import ConfigDict, Field

class Good(Retriever):
    def select(self, queries, k, context):
        return [context.random(query.text).sample(range(len(context.task.pool)), k) for query in queries]

class Lax(Good):
    model_config = ConfigDict(extra="allow")

class BadDefault(Good):
    size: int = Field(0, gt=0)

class Repeats(Retriever):
    def select(self, queries, k, context):
        return [[0] * k for _ in queries]

class Short(Retriever):
    def select(self, queries, k, context):
        return [range(min(k, 4)) for _ in queries]

class Unseeded(Retriever):
    def select(self, queries, k, context):
        return [random.sample(range(len(context.task.pool)), k) for _ in queries]

class Hashed(Retriever):
    def select(self, queries, k, context):
        return [[int(each) for each in set(map(str, range(12)))][:k] for _ in queries]

class Restless(Good):
    def facts(self):
        return {"at": time.time()}

class Meddling(Good):
    def fit(self, context):
        object.__setattr__(context.task.pool[0], "text", "mine")

class Counting(Retriever):
    def select(self, queries, k, context):
        return [[(at + each) % 12 for each in range(k)] for at in range(len(queries))]

MEMORY = {}

class Forgetful(Retriever):
    def fit(self, context):
        MEMORY["order"] = range(12)

    def select(self, queries, k, context):
        return [MEMORY["order"][:k] for _ in queries]

class Rooted(Retriever):
    def fit(self, context):
        (context.folder / "state").write_text("x")
        return {"file": str(context.folder / "state")}

    def select(self, queries, k, context):
        open(context.fitted["file"]).close()
        return [range(k) for _ in queries]

class Misplaced(Head):
    def predict(self, queries, context):
        return [Prediction((Label("elsewhere", "positive", 0, 3),)) for _ in queries]

class Untyped(Head):
    def predict(self, queries, context):
        return [Prediction((("soup", "positive"),)) for _ in queries]

class Sorting(Head):
    def predict(self, queries, context):
        return [Prediction((Label(text, "neutral"),)) for text in sorted(query.text for query in queries)]

class Dropping(LLM):
    def load(self):
        return self

    def generate(self, requests):
        return [(request, Reply("[]")) for request in requests[1:]]

class Mixing(Dropping):
    def generate(self, requests):
        return zip(requests, (Reply(each) for each in sorted(request.prompt for request in requests)))

class Paid(Dropping):
    @property
    def tariff(self):
        return Tariff(None, 1)

class Needy(Good):
    size: int

class Twins(Dataset):
    def load(self):
        return {"all": Split((Example("1", "a", ()),) * 2)}

class Greedy(Reader):
    def recognises(self, file):
        return True

    def read(self, file):
        return []

class Silent(Format):
    def render(self, board):
        return None

class Flat(ImageEncoder):
    def encode(self, pictures):
        import numpy
        return [numpy.zeros(3) for _ in pictures]
"""
RULES = {
    None: "good",
    "options are validated": "lax bad-default",
    "answers are well formed": "repeats short misplaced untyped dropping twins greedy silent flat",
    "deterministic under a seed": "unseeded hashed restless",
    "the pool is unchanged": "meddling",
    "answers are in order": "counting sorting mixing",
    "state survives a reload": "forgetful rooted",
}


def test_each_check_has_a_component_that_fails_it():
    done = cli("plugin", "check", save("from absa_bench import *" + BROKEN, "broken.py"), "--json")
    verdicts = {each["name"]: each for each in json.loads(done.stdout)["verdicts"]}
    assert [verdicts.pop(name)["status"] for name in ("paid", "needy")] == ["not tried"] * 2
    assert {name: each["rule"] for name, each in verdicts.items()} == {
        name: rule for rule, names in RULES.items() for name in names.split()
    }
    assert done.returncode == 1


def test_the_helper_passes_only_what_was_tried(install):
    install("theirs", BROKEN, retrievers={"needy": "Needy", "bm25": "Good"})
    assert_conforms("theirs", only="needy", set={"needy.size": 3})
    with pytest.raises(AssertionError, match=r"(?s)bm25: failed: its name is its own.*--set needy.size"):
        assert_conforms("theirs")
    with pytest.raises(UsageError, match="did you mean 'theirs'"):
        check_plugin("their")


@pytest.mark.usefixtures("mirror")
def test_every_built_in_conforms(server, tiny_lm, tiny_bert, tiny_bart, tiny_resnet, tiny_t5, tiny_nli):
    """With tiny models in place of the trials' small ones. Ray and the vision model are tested apart."""
    models = {
        tiny_lm[
            "model"
        ]: "transformers llama-7b llama-13b llama-30b gpt-j-6b baichuan2-7b fsgpt icl.llm epr.scorer udr.scorer",
        tiny_bert: "bert-pt epr udr multi-perspective tagger span d-gcn jml rpbert umt"
        " committee.first committee.second entailment.aspects recommended.aspects self-trained self-trained.teacher",
        tiny_nli: "entailment recommended",
        tiny_bart: "bart vlp-mabsa aom lrsa",
        tiny_t5: "fs-absa",
        tiny_resnet["model"]: "resnet "
        + " ".join(f"{head}.image_encoder" for head in ("jml", "rpbert", "umt", "vlp-mabsa", "aom", "lrsa")),
    }
    options = {f"{name}.model": model for model, names in models.items() for name in names.split()}
    options |= {
        f"{name}.{key}": value
        for name in ("openai", "chatgpt")
        for key, value in server.llm().items()
        if key != "use"
    }
    assert_conforms(
        "absa-bench", only={each.name for each in list_components()} - {"ray", "vision"}, set=options
    )
