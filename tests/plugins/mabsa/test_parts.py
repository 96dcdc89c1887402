from functools import partial
from itertools import product
from math import exp
from types import SimpleNamespace

import pytest
import spacy
import torch

from absa_bench import Label, Match, Prediction, Query, UsageError, list_components
from absa_bench_plugins.datasets.twitter import Twitter2015, Twitter2017
from absa_bench_plugins.mabsa.parses import Parse, Token
from absa_bench_plugins.mabsa.pointer.aspect_modules import AspectAttention, edges
from absa_bench_plugins.mabsa.pointer.heads import Bart
from absa_bench_plugins.mabsa.pointer.learner import pointers, target, well_formed
from absa_bench_plugins.mabsa.pointer.network import END
from absa_bench_plugins.mabsa.pointer.search import search
from absa_bench_plugins.mabsa.spans.learner import accepted, candidates
from absa_bench_plugins.mabsa.tags.crf import CRF
from absa_bench_plugins.mabsa.tags.dgcn import DGCNNetwork, DirectionalLayer
from absa_bench_plugins.mabsa.tags.learner import word_tags
from absa_bench_plugins.toolkit.pieces import TAGS, Aspect, Pieces, Splitter, tagged_aspects
from absa_bench_plugins.toolkit.unpadded import bart_states
from support import run

# Four words of 1, 2, 1 and 3 pieces.
POST = SimpleNamespace(pieces=Pieces("", [0] * 7, [], [range(1), range(1, 3), range(3, 4), range(4, 7)]))


def test_a_target_points_at_first_pieces():
    assert target(POST, [Aspect(1, 2, "positive"), Aspect(3, 3, "negative")]) == [6, 8, 1, 9, 9, 3, 0]


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize(
    ("source", "counts"),
    [
        (Twitter2015, [(2101, 3179), (727, 1122), (674, 1037)]),
        (Twitter2017, [(1746, 3562), (577, 1176), (587, 1234)]),
    ],
)
def test_the_tweets_counts_and_gold_through_words_and_back(source, counts, tiny_bart, tiny_bert):
    splits = source().load()
    assert [
        (len(each.examples), sum(len(one.labels) for one in each.examples)) for each in splits.values()
    ] == counts
    examples = splits["test"].examples
    for split in (Splitter(Bart(model=tiny_bart), add_prefix_space=True), Splitter(Bart(model=tiny_bert))):
        pieces = split([example.text for example in examples])
        found = [
            Prediction(tuple(own.labelled(own.aspects(each.labels))))
            for own, each in zip(pieces, examples, strict=True)
        ]
        assert source().match.score(examples, found).f1 > 99.8
    assert source().match == Match(by="position")


def test_unpadded_bart_equals_the_models_own(tiny_bart):
    ours, own = (Bart(model=tiny_bart).learner([], None).module.bart.encoder for _ in range(2))
    rows = [torch.randn(length, 32) for length in (5, 2, 5, 9)]
    torch.testing.assert_close(bart_states(ours, rows), [own(inputs_embeds=row[None])[0][0] for row in rows])


def completions(grammar, written=()):
    for index in grammar(written):
        yield from [(*written, END)] if index == END else completions(grammar, (*written, index))


@torch.no_grad()
def test_cached_batched_search_equals_an_uncached_one_by_one(tiny_bart):
    learner = Bart(model=tiny_bart, dtype="float32").learner([], None)
    network = learner.module.eval()
    network.new_tokens *= 8
    posts = learner.read(
        [
            Query("", text)
            for text in ("the room was zzz clean", "ok", "a bed, a view and great staff", "good soup")
        ]
    )
    grammars = [partial(well_formed, pointers(post)) for post in posts]

    def logprob(post, written):
        return -len(written) * network.loss(learner.encode([post]), [list(written)]).item()

    def plain(post, grammar, width):
        beams, best = [()], None
        while beams:
            ranked = sorted(
                (
                    (logprob(post, (*each, index)), (*each, index))
                    for each in beams
                    for index in grammar(each)
                ),
                reverse=True,
            )
            best = max(
                [(score / len(each), each) for score, each in ranked[:width] if each[-1] == END]
                + [best] * bool(best),
                default=None,
            )
            still_open = [(score, each) for score, each in ranked if each[-1] != END][:width]
            beams = (
                [each for _, each in still_open]
                if still_open and (not best or still_open[0][0] / len(still_open[0][1]) > best[0])
                else []
            )
        return best[1][:-1]

    for width in (1, 3):
        found = search(network, learner.encode(posts), grammars, width)
        assert found == [plain(post, grammar, width) for post, grammar in zip(posts, grammars, strict=True)]
        assert any(found)


def test_the_grammar_allows_exactly_the_sets_of_spans_that_do_not_overlap():
    written = list(completions(partial(well_formed, [5, 6])))
    assert {tuple(zip(each[:-1:3], each[1::3], strict=True)) for each in written} == {
        (),
        ((5, 5),),
        ((6, 6),),
        ((5, 6),),
        ((5, 5), (6, 6)),
    }
    assert len(written) == 1 + 3 * 3 + 9


def test_the_crf_against_every_path():
    torch.manual_seed(0)
    crf, emissions, lengths = CRF(3), torch.randn(3, 4, 3), [4, 1, 2]
    crf.transitions.data *= 20
    real, tags = torch.arange(4) < torch.tensor(lengths)[:, None], torch.randint(3, (3, 4))

    def score(row, path):
        moves = sum(crf.transitions[path[at - 1], path[at]] for at in range(1, len(path)))
        return (
            crf.first[path[0]]
            + sum(emissions[row, at, tag] for at, tag in enumerate(path))
            + moves
            + crf.last[path[-1]]
        )

    paths = [list(product(range(3), repeat=length)) for length in lengths]
    losses = [
        torch.stack([score(row, path) for path in own]).logsumexp(0) - score(row, tags[row, : len(own[0])])
        for row, own in enumerate(paths)
    ]
    torch.testing.assert_close(crf.loss(emissions, tags, real), sum(losses) / 3)
    assert crf.decode(emissions, real) == [
        list(max(own, key=partial(score, row))) for row, own in enumerate(paths)
    ]


@pytest.mark.parametrize(("names", "places"), [(TAGS, "BBIIO"), (DGCNNetwork.tags, "SBIEO")])
def test_tags_and_back(names, places):
    aspects = [Aspect(0, 0, "neutral"), Aspect(1, 3, "neutral")]
    tags = word_tags(5, aspects, names)
    assert ("".join(tag[0] for tag in tags), tagged_aspects(tags)) == (places, aspects)


def test_span_decoding_prefers_short_spans_and_drops_overlaps():
    # Word 0 alone has 9 - 1, words 0 to 1 have 10.5 - 3, and word 3 has 8 - 3.
    starts, ends = [0, 5, -9, 0, -9, 4, 0, 0, 0], [0, 4, 0, 5.5, -9, 0, 0, 4, 0]
    ranked = candidates(POST, [starts, ends])
    assert [accepted(ranked, threshold) for threshold in (8, 8.5, 10, 11)] == [
        [(0, 0), (3, 3)],
        [(0, 0)],
        [(0, 1)],
        [],
    ]


def test_a_directional_layer_by_hand():
    layer = DirectionalLayer(1)
    layer.norm = torch.nn.Identity()
    for linear, weight in ((layer.before, 1.0), (layer.itself, 10.0), (layer.after, 100.0)):
        linear.weight.data.fill_(weight)
        linear.bias.data.zero_()
    linked = torch.tensor([[[1, 1, 0], [1, 1, 1], [0, 1, 1]]]).bool()
    found = layer(torch.tensor([[[1.0], [2.0], [0.5]]]), linked)[0, :, 0]
    assert found[0].item() == pytest.approx((exp(1) * 10 + exp(2) * 200) / (exp(1) + exp(2)))
    assert found[1].item() == pytest.approx(
        (exp(2) * 1 + exp(4) * 20 + exp(1) * 50) / (exp(2) + exp(4) + exp(1))
    )


def test_aoms_edges_reach_grandchildren_and_join_cells_to_nouns():
    chain = [Token("", at, max(0, at - 1), at == 1) for at in range(4)]
    post = SimpleNamespace(pieces=POST.pieces, grid=[None], parse=Parse(chain, [0, 1, 2, 3]))
    joined = edges(post, 12)  # <img> cell </img> <s>, the pieces from 4 on, </s>.
    assert [joined[at].nonzero()[:, 0].tolist() for at in (0, 1, 3, 4, 8)] == [
        [],
        [5, 6],
        [],
        [5, 6, 7],
        [5, 6, 7],
    ]


@pytest.mark.parametrize("by_position", [False, True])
def test_the_attention_to_nouns_depends_on_the_position_only_if_asked(by_position):
    attention, states = AspectAttention(8, by_position), torch.randn(5, 8)
    summaries = attention.summaries(states, torch.tensor([1, 0, 1, 1, 0]).bool())
    assert torch.equal(summaries[0], summaries[1]) != by_position
    assert torch.equal(attention(states, torch.zeros(5).bool()), states)


def test_a_parsers_own_tokens_are_tied_to_the_models_words():
    tokens = [Token("U.S.", 0, 1, True), Token("won", 5, 1, False)]
    assert Parse.aligned(tokens, [(0, 1), (1, 2), (2, 3), (3, 4), (5, 8)]).of_words == [0, 0, 0, 0, 1]


def test_a_spacy_pipeline_is_used_and_a_missing_one_says_how_to_get_it(system):
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger").add_label("NN")
    nlp.add_pipe("parser").add_label("dep")
    nlp.initialize()
    nlp.to_disk("pipeline")
    spec = {"datasets": ["picture-demo"], "systems": [system("d-gcn", epochs=1, parser=["./pipeline", None])]}
    real, stand_in = run(spec).cells
    assert (real.status, len(real.notes), len(stand_in.notes)) == ("ok", 1, 2)
    with pytest.raises(UsageError, match="python -m spacy download xx_absent"):
        run(spec, set={"systems.0.parser": "xx_absent"})


def test_a_label_inside_a_word_takes_the_whole_word(tiny_bert):
    (pieces,) = Splitter(Bart(model=tiny_bert))(["the bedroom"])
    assert list(pieces.labelled(pieces.aspects([Label("room", "neutral")]))) == [
        Label("bedroom", "neutral", 4, 11)
    ]


def test_the_defaults_are_the_papers():
    names = ("model", "epochs", "batch_size", "learning_rate", "warmup", "max_length", "max_grad_value")
    defaults = {
        each.name: {option.name: option.default for option in each.options}
        for each in list_components("heads")
    }
    bart, bert = "facebook/bart-base", "google-bert/bert-base-uncased"
    expected = {
        "lrsa": (bart, 35, 16, 7e-5, 0.1, 128, 5),
        "aom": (bart, 35, 16, 7.5e-5, 0.1, 128, 5),
        "vlp-mabsa": (bart, 35, 16, 7e-5, 0.1, 128, 5),
        "bart": (bart, 50, 16, 5e-5, 0.01, 128, 5),
        "span": (bert, 3, 32, 2e-5, 0.1, 96, None),
        "jml": (bert, 50, 32, 2e-5, 0.1, 96, None),
        "d-gcn": (bert, 30, 32, 3e-5, 0.06, 128, None),
        "rpbert": (bert, 10, 16, 1e-3, 0, 128, None),
        "umt": ("google-bert/bert-base-cased", 24, 32, 5e-5, 0.1, 128, None),
        "fs-absa": ("google-t5/t5-base", 20, 16, 3e-4, 0.06, 128, None),
    }
    assert {head: tuple(defaults[head][name] for name in names) for head in expected} == expected
