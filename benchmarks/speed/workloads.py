"""The prompts of real grids."""

import asyncio
import json
import multiprocessing
from contextlib import contextmanager
from itertools import permutations

import absa_bench
from absa_bench_plugins.toolkit.prompt import Prompt, Template, format_labels

RETRIEVERS = ["random", "bm25", {"use": "dense", "model": "sentence-transformers/all-MiniLM-L6-v2"}]
WARM_UP = [
    f"Review: Sentence {n} is to warm up .\nLabel:[[sentence, neutral]]\nReview: So is this .\nLabel:"
    for n in range(8)
]


def grid(dataset, llm, retrievers=RETRIEVERS):
    return {
        "datasets": [dataset],
        "systems": [{"head": "icl", "llm": llm, "retriever": retrievers, "shots": [2, 4]}],
    }


def grid_cells(dataset, sentences):
    """The prompts of each cell of three retrievers by 2 and 4 shots."""
    with slow_server(0) as llm:
        results = absa_bench.run(
            grid(dataset, llm), limit=sentences, out=absa_bench.cache_folder() / "run", progress=False
        )
    files = [(results.folder / cell.predictions).read_bytes() for cell in results.cells]
    return [[json.loads(line)["prompt"] for line in file.splitlines()] for file in files]


def grid_prompts(dataset, sentences):
    """Repeats are removed for every contestant."""
    return list(dict.fromkeys(prompt for cell in grid_cells(dataset, sentences) for prompt in cell))


def pool(dataset, size):
    file = absa_bench.cache_folder() / "train.jsonl"
    absa_bench.data(dataset, split="train", to=file)
    examples = absa_bench.read_examples(file).examples[:size]
    file.unlink()
    return examples


def pool_pairs(dataset, size):
    """Each pool example's labels, given each other example as the only demonstration."""
    prompt = Prompt.of("TI-1", "DF-1", "code", Template())
    pairs = permutations(pool(dataset, size), 2)
    return [
        (prompt.render([shown], asked.text), format_labels(asked.labels, "code")) for asked, shown in pairs
    ]


@contextmanager
def slow_server(latency):
    """A loopback server, in a process of its own, that answers every request after `latency` seconds."""
    spawn = multiprocessing.get_context("spawn")
    ports = spawn.Queue()
    process = spawn.Process(target=_serve, args=(latency, ports), daemon=True)
    process.start()
    try:
        yield {"use": "openai", "model": "m", "base_url": f"http://127.0.0.1:{ports.get(timeout=60)}/v1"}
    finally:
        process.kill()


def _serve(latency, ports):
    body = json.dumps({"choices": [{"message": {"content": "[[food, positive]]"}, "finish_reason": "stop"}]})
    response = (
        f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}"
    )

    async def answer(reader, writer):
        while await reader.readline():
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
            await asyncio.sleep(latency)
            writer.write(response.encode())

    async def serve():
        server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=256)
        ports.put(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(serve())
