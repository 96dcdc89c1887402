"""The pointer decoder on Twitter2015's text, against padded float32 batches and an uncached beam search."""

import time
from functools import partial
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import absa_bench
from absa_bench_plugins.datasets.twitter import Twitter2015
from absa_bench_plugins.mabsa.pointer.heads import Bart
from training import Stopwatch

_NETWORK = "absa_bench_plugins.mabsa.pointer.network"


def _padded_states(encoder, rows):
    from absa_bench_plugins.mabsa.posts import padded

    inputs, real = padded(rows)
    states = encoder(inputs_embeds=inputs, attention_mask=real).last_hidden_state
    return [own[: len(row)] for own, row in zip(states, rows, strict=True)]


def _plain_training(learner, examples):
    import torch

    optimizer, watch = torch.optim.AdamW(learner.module.train().parameters(), 5e-5), Stopwatch()
    for at in watch(range(0, len(examples), 16)):
        learner.loss(examples[at : at + 16], None).backward()
        torch.nn.utils.clip_grad_value_(learner.module.parameters(), 5)
        optimizer.step()
        optimizer.zero_grad()
    learner.module.eval()
    return watch.seconds


def _our_training(head, learner, examples):
    from absa_bench_plugins.toolkit.training import train

    watch, folder = Stopwatch(), absa_bench.cache_folder()
    context = SimpleNamespace(random=lambda *_: Random(0), progress=watch, resume_folder=folder)
    train(learner.module, examples, learner.loss, head, context, steps=head.steps_in(1, examples))
    return watch.seconds


def _uncached_search(network, encoded, grammars, beams):
    """The same search, running the decoder over all that each beam has written at every step."""
    import torch

    from absa_bench_plugins.mabsa.pointer.search import Beam, advance

    open_beams, best = [Beam(0.0, (), post, post) for post in range(len(grammars))], {}
    while open_beams:
        posts = torch.tensor([beam.post for beam in open_beams])
        written = torch.tensor([beam.written for beam in open_beams], dtype=torch.long)
        inputs = torch.cat(
            [network.prefix(encoded, "aspects")[posts], encoded.inputs[posts[:, None], written]], 1
        )
        states = network.decode(inputs, encoded.memory[posts], encoded.real[posts])[:, -1:]
        scores = network.scores(states, encoded.keys[posts], encoded.writable[posts])[:, 0].tolist()
        open_beams = advance(open_beams, scores, grammars, beams, best)
    return [best[post].written[:-1] for post in range(len(grammars))]


def _run(plainly, decoding, size):
    """Decoding is timed on the test split, with the weights that training left, so train that first."""
    from absa_bench_plugins.toolkit.weights import restore_weights, save_weights

    splits, head = Twitter2015().load(), Bart(dtype="float32" if plainly else "bfloat16", device="cpu")
    if plainly:
        patch(f"{_NETWORK}.bart_states", _padded_states).start()
        patch("absa_bench_plugins.mabsa.pointer.learner.search", _uncached_search).start()
    learner, examples = head.learner([], None), list(splits["train"].examples[:size])
    if not decoding and plainly:
        return _plain_training(learner, Random(0).sample(examples, size)), None
    if not decoding:
        seconds = _our_training(head, learner, examples)
        save_weights(learner.module, absa_bench.cache_folder())
        return seconds, None
    restore_weights(learner.module.eval(), absa_bench.cache_folder())
    queries = [example.query for example in splits["test"].examples[:size]]
    learner.predict(queries[:4])
    started = time.perf_counter()
    labels = [prediction.labels for prediction in learner.predict(queries)]
    return time.perf_counter() - started, labels


def contestants(decoding):
    return {"absa-bench": partial(_run, False, decoding), "plain": partial(_run, True, decoding)}
