from collections.abc import Iterator, Sequence

from absa_bench import Context, Query, Retriever


class Random(Retriever):
    """Distinct pool examples, drawn anew for each text from the cell's seed."""

    def select(self, queries: Sequence[Query], k: int, context: Context) -> Iterator[list[int]]:
        for query in queries:
            generator = context.random(query.text)
            drawn: dict[int, None] = {}
            while len(drawn) < k:  # One at a time, so that fewer shots are the start of more.
                drawn[generator.randrange(len(context.task.pool))] = None
            yield list(drawn)
