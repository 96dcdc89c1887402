import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from absa_bench_plugins.retrievers.set_bsr import covering
from support import MINILM, column, dataset, icl_spec, run


def test_the_second_example_covers_what_the_first_left_out():
    # By their own scores the order would be 0, 1, 3, 2. Once 0 and 2 cover all, a new set begins.
    matches = torch.tensor([[0.9, 0.9, 0.1], [0.8, 0.8, 0.1], [0.0, 0.0, 0.7], [0.4, 0.4, 0.4]])
    assert covering(matches, 4) == [0, 2, 1, 3]


def test_a_repeated_example_gives_way_to_one_about_the_other_aspect(server):
    pool = ["the pizza was tasty", "the pizza was tasty", "we parked nearby", "a rude waiter"]
    mine = dataset(pool, ["the pizza was tasty but the waiter rude", "\N{ZERO WIDTH SPACE}"])
    results = run(icl_spec(server.llm(), [mine], retriever={"use": "set-bsr", "model": MINILM}))
    assert column(results, "demonstrations") == [["0", "3"], ["0", "1"]]


def test_the_first_example_has_the_best_bertscore_recall(server):
    texts = ["Bright screen, weak battery.", "The staff were kind.", "It charges slowly.", "A dim display!"]
    queries = ["The monitor is too dark.", "Power runs out fast", "Friendly people"]
    tokenizer, model = AutoTokenizer.from_pretrained(MINILM), AutoModel.from_pretrained(MINILM)

    def vectors(text):
        states = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states
        return torch.nn.functional.normalize(states[3][0, 1:-1], dim=-1)

    recalls = [[(vectors(query) @ vectors(text).T).amax(1).mean() for text in texts] for query in queries]
    retriever = {"use": "set-bsr", "model": MINILM, "depth": 0.5}
    results = run(icl_spec(server.llm(), [dataset(texts, queries)], retriever=retriever, shots=1))
    assert column(results, "demonstrations") == [[str(own.index(max(own)))] for own in recalls]


def test_a_text_longer_than_the_encoders_positions_is_cut(server, tiny_bert, tmp_path):
    AutoModel.from_config(AutoConfig.from_pretrained(tiny_bert, max_position_embeddings=32)).save_pretrained(
        tmp_path / "short"
    )
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(tmp_path / "short")
    mine = dataset(["bad staff", "good room " * 40], ["good room " * 50])
    retriever = {"use": "set-bsr", "model": str(tmp_path / "short")}
    assert column(run(icl_spec(server.llm(), [mine], retriever=retriever)), "demonstrations") == [["1", "0"]]
