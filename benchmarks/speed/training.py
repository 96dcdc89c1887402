"""Training the multi-perspective retriever: seconds for one epoch of BERT-base, the first step left out."""

import time
from functools import partial
from random import Random
from types import SimpleNamespace

import absa_bench
import workloads
from absa_bench_plugins.retrievers.multi_perspective import MultiPerspective, contrastive_loss


def _retriever(setup):
    return MultiPerspective(model=setup.encoder, epochs=1, dtype="bfloat16", device=setup.device)


class Stopwatch:
    def __call__(self, steps, description=""):
        first, *rest = steps
        yield first
        started = time.perf_counter()
        yield from rest
        self.seconds = time.perf_counter() - started


def ours(setup):
    task, watch = (
        absa_bench.Task(workloads.pool(setup.dataset, setup.size), (), absa_bench.Match()),
        Stopwatch(),
    )
    folder = absa_bench.cache_folder()
    folders = {"folder": folder, "resume_folder": folder}
    _retriever(setup).fit(SimpleNamespace(task=task, random=lambda *_: Random(0), progress=watch, **folders))
    return watch.seconds, None


def padded_loop(padding, mixed, setup):
    """Four passes a step, one for the sentences and one for each view, over the same batches as ours."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    pool, watch = Random(0).sample(workloads.pool(setup.dataset, setup.size), setup.size), Stopwatch()
    retriever = _retriever(setup)
    views = retriever.view_texts(pool)
    tokenizer, model = (
        AutoTokenizer.from_pretrained(retriever.model),
        AutoModel.from_pretrained(retriever.model, dtype="float32").to(setup.device).train(),
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=retriever.learning_rate)
    tokenize = partial(tokenizer, padding=padding, truncation=True, max_length=128, return_tensors="pt")
    for start in watch(range(0, setup.size, 32)):
        with torch.autocast(model.device.type, torch.bfloat16, mixed):
            anchors, *others = (
                model(**tokenize(texts[start : start + 32]).to(model.device)).last_hidden_state[:, 0].float()
                for texts in (views["semantics"], *views.values())
            )
        loss = contrastive_loss(anchors, others, [1, 1, 1], retriever.temperature)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), retriever.max_grad_norm)
        optimizer.step()
        optimizer.zero_grad()
        loss.item()  # Waits for a GPU, as ours does.
    return watch.seconds, None


TRAINERS = {
    "absa-bench": ours,
    "plain": partial(padded_loop, "longest", True),
    "authors": partial(padded_loop, "max_length", False),
}
