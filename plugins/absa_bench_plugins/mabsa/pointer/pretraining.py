"""The stages that come before the labels: VLP-MABSA's tasks, and AoM's text-image relations."""

from copy import deepcopy
from dataclasses import replace
from random import Random

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from absa_bench import POLARITIES, Context, Details, Label, Query
from absa_bench_plugins.mabsa.more_data import (
    Annotations,
    Relation,
    read_lexicon,
    read_relations,
)
from absa_bench_plugins.mabsa.pointer.aspect_modules import nouns
from absa_bench_plugins.mabsa.pointer.heads import VLP, AspectOriented
from absa_bench_plugins.mabsa.pointer.learner import Pointing, pointers
from absa_bench_plugins.mabsa.pointer.network import END, FIRST_POLARITY, SEPARATOR
from absa_bench_plugins.mabsa.posts import Post, padded
from absa_bench_plugins.toolkit.masking import disguised
from absa_bench_plugins.toolkit.training import seeded, train

_BATCH_SIZE = 32
_MASKED_SHARE = 0.15


def pretrain_vlp(options: VLP, learner: Pointing, context: Context) -> Details:
    """Each step trains one of the tasks that its posts have labels for."""
    if not options.pretraining:
        return {}
    rows = options.posts
    network, lexicon = learner.module, read_lexicon(options.lexicon)
    learner.read.grids([query for query, _ in rows])

    def words(posts: list[Post], random: Random) -> Tensor:
        """Write the whole text again, from one with some pieces disguised."""
        encoded = learner.encode([_corrupted(post, learner, random) for post in posts])
        ids, real = padded([torch.tensor(learner.read.split.framed(post.pieces.ids)[1:]) for post in posts])
        ids = ids.to(encoded.memory.device)
        inputs = torch.cat([network.prefix(encoded, "words"), network.embedding(ids[:, :-1])], dim=1)
        states = network.decode(inputs, encoded.memory, encoded.real)[:, 1:]
        return cross_entropy(states[real] @ network.embedding.weight.T, ids[real])

    def entities(post: Post, row: Annotations) -> list[int]:
        """Point at the aspects, then at the words that the lexicon knows."""
        own, text = pointers(post), post.pieces.text
        aspects = post.pieces.aspects(Label(aspect, "") for aspect in row.aspects or ())
        opinions = [
            word
            for word, (start, end) in zip(own, post.pieces.characters, strict=True)
            if lexicon(text[start:end])
        ]
        return [*(own[word] for each in aspects for word in each[:2]), SEPARATOR, *sorted(2 * opinions), END]

    def loss_of(batch: list[tuple[Query, Annotations]], random: Random) -> Tensor:
        pairs = list(zip(learner.read([query for query, _ in batch]), [row for _, row in batch], strict=True))
        targets = {
            "entities": [(post, entities(post, row)) for post, row in pairs if row.aspects is not None],
            "sentiment": [
                (post, [FIRST_POLARITY + POLARITIES.index(row.sentiment)])
                for post, row in pairs
                if row.sentiment
            ],
        }
        task = random.choice(["words", *filter(targets.__getitem__, targets)])
        if task == "words":
            return words([post for post, _ in pairs], random)
        return network.loss(
            learner.encode([post for post, _ in targets[task]]), [own for _, own in targets[task]], task
        )

    tasks = 1 + any(row.aspects is not None for _, row in rows) + any(row.sentiment for _, row in rows)
    stage = options.model_copy(update={"batch_size": _BATCH_SIZE, "learning_rate": options.pretraining_rate})
    steps = tasks * stage.steps_in(options.pretraining_epochs, rows)
    record = train(network, rows, loss_of, stage, context, steps=steps, stage="pre-training")
    return {"pretraining": {"tasks": tasks, **record}}


def pretrain_aspect_attention(options: AspectOriented, learner: Pointing, context: Context) -> Details:
    """A copy of the model learns whether an image adds to its text. Only the attention to nouns is kept."""
    if not (options.relations and options.image_encoder and (modules := learner.module.aspect_modules)):
        return {}
    rows = read_relations(options.relations, options.relation_images)
    learner.read.grids([query for query, _ in rows])
    network = deepcopy(learner.module)
    with seeded(context, options.placement, "relations"):
        classifier = nn.Linear(network.visual.out_features, 2).to(options.placement.device)

    def loss_of(batch: list[tuple[Query, Relation]], random: Random) -> Tensor:
        posts, means = learner.read([query for query, _ in batch]), []
        for post, own in zip(posts, network.segments(posts, [{} for _ in posts])[0], strict=True):
            states = torch.cat(list(own.values()))
            summaries = modules.attention.summaries(states, nouns(post, len(states)).to(states.device))
            means.append(summaries[1 : 1 + len(post.grid)].mean(0))
        logits = classifier(torch.stack(means))
        return cross_entropy(logits, torch.tensor([row.ifpairs[1] for _, row in batch], device=logits.device))

    stage = options.model_copy(update={"batch_size": _BATCH_SIZE, "learning_rate": options.relation_rate})
    trained, steps = (
        nn.ModuleList([network, modules.attention, classifier]),
        stage.steps_in(options.relation_epochs, rows),
    )
    return {"relations": train(trained, rows, loss_of, stage, context, steps=steps, stage="pre-training")}


def _corrupted(post: Post, learner: Pointing, random: Random) -> Post:
    ids = post.pieces.ids
    chosen = random.sample(range(len(ids)), min(len(ids), max(1, round(_MASKED_SHARE * len(ids)))))
    return replace(
        post, pieces=replace(post.pieces, ids=disguised(ids, chosen, learner.read.split.tokenizer, random))
    )
