"""BERT-PT and Instructor."""

from collections import Counter
from random import Random

import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoModel, AutoTokenizer, T5EncoderModel

from absa_bench_plugins.retrievers.bert_pt import BertPT
from absa_bench_plugins.retrievers.instructor import Instructor
from absa_bench_plugins.retrievers.post_training import PostTraining
from support import column, dataset, fitted, icl_spec, run

TEXTS = [
    "The room was clean. We slept well. It was quiet.",
    "great battery and a very bright screen",
    "Soup!",
]


def test_bert_pt_ranks_by_the_cosine_of_the_pooler(server, tiny_bert):
    pool = [
        f"the {word} was {'very ' * n}fine"
        for n, word in enumerate(["room", "staff", "screen", "bed", "soup"])
    ]
    spec = icl_spec(
        server.llm(),
        [dataset(pool, ["a clean bed"])],
        retriever={"use": "bert-pt", "model": tiny_bert},
        shots=5,
    )
    inputs = AutoTokenizer.from_pretrained(tiny_bert)(
        ["a clean bed", *pool], padding=True, return_tensors="pt"
    )
    query, *vectors = AutoModel.from_pretrained(tiny_bert)(**inputs).pooler_output
    expected = torch.cosine_similarity(query, torch.stack(vectors)).argsort(descending=True)
    assert column(run(spec), "demonstrations") == [[str(index) for index in expected.tolist()]]


def test_the_post_training_loss_is_berts_own(tiny_bert):
    task = PostTraining(BertPT(model=tiny_bert), TEXTS, 320)
    random = Random(1)
    pairs = [task.pair(index, random) for index in range(3)]
    width = max(len(pair.ids) for pair in pairs)

    def padded(rows, value=0):
        return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows])

    expected = task.model(
        input_ids=padded(pair.ids for pair in pairs),
        attention_mask=padded([1] * len(pair.ids) for pair in pairs),
        token_type_ids=padded(pair.segments for pair in pairs),
        labels=padded(([pair.answers.get(at, -100) for at in range(len(pair.ids))] for pair in pairs), -100),
        next_sentence_label=torch.tensor([int(pair.unrelated) for pair in pairs]),
    )
    torch.testing.assert_close(task.loss([0, 1, 2], Random(1)), expected.loss)


def test_pairs_are_masked_and_mixed_in_berts_proportions(tiny_bert):
    task = PostTraining(BertPT(model=tiny_bert), ["the room " * 20, "a bed " * 20], 320)
    pairs = [task.pair(0, Random(seed)) for seed in range(600)]
    specials, bed = task.tokenizer.all_special_ids, task.tokenizer.convert_tokens_to_ids("bed")
    fates = Counter(
        "mask" if each.ids[at] == task.tokenizer.mask_token_id else each.ids[at] == token
        for each in pairs
        for at, token in each.answers.items()
    )
    assert [fates[fate] / fates.total() for fate in ("mask", True, False)] == pytest.approx(
        [0.8, 0.1, 0.1], abs=0.03
    )
    assert fates.total() / sum(len(each.ids) - 3 for each in pairs) == pytest.approx(0.15, abs=0.01)
    assert not any(token in specials for each in pairs for token in each.answers.values())
    long = [each for each in pairs if each.segments.count(1) > 8]
    assert all((each.ids.count(bed) > 1) == each.unrelated for each in long)
    assert sum(each.unrelated for each in pairs) == pytest.approx(300, abs=40)


def test_post_training_lowers_its_loss_and_changes_the_choice(server, tiny_bert):
    retriever = {"use": "bert-pt", "model": tiny_bert, "steps": {"sweep": [40, 0]}, "learning_rate": 0.01}
    results = run(icl_spec(server.llm(), retriever=retriever) | {"pool": 20})
    (record,) = fitted(results)["retrievers"]
    assert record["texts"] == 100
    assert record["losses"][-1] < 0.9 * record["losses"][0]
    assert column(results, "demonstrations", 0) != column(results, "demonstrations", 1)
    assert [cell.learns_from for cell in results.cells] == [["unlabelled text"], []]


def test_instructor_reads_the_instruction_but_pools_only_the_text(tiny_t5, tmp_path):
    projection = modules.Dense(48, 16, bias=False, activation_function=torch.nn.Identity())
    layers = [modules.Transformer(tiny_t5), modules.Pooling(48, "mean"), projection, modules.Normalize()]
    SentenceTransformer(modules=layers).save(str(tmp_path / "instructor"))
    retriever = Instructor(model=str(tmp_path / "instructor"))
    tokenizer, t5 = AutoTokenizer.from_pretrained(tiny_t5), T5EncoderModel.from_pretrained(tiny_t5)

    def alone(text):
        states = t5(**tokenizer(retriever.prefix + text, return_tensors="pt")).last_hidden_state[0]
        own = states[-len(tokenizer.encode(text)) :]
        return torch.nn.functional.normalize(projection.linear(own.mean(0)), dim=0)

    in_a_batch = retriever.encoder().encode(TEXTS, prompt=retriever.prefix, convert_to_tensor=True)
    torch.testing.assert_close(in_a_batch, torch.stack([alone(text) for text in TEXTS]))
