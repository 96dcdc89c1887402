"""The rows that are labelled so far, in a file that outlasts a kill."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from absa_bench.applying.labeller import Labelled
from absa_bench.datafiles.jsonl import label_rows
from absa_bench.storage.files import writing_to


class Journal:
    """A line for the key of the work, then one for each row. What a kill left half-written is dropped."""

    def __init__(self, file: Path, key: str) -> None:
        self.file, self.rows = file, 0
        with writing_to(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("ab+") as stream:
                stream.seek(0)
                size = len(heading := f"{key}\n".encode()) * (stream.readline() == f"{key}\n".encode())
                for line in stream if size else ():
                    if not line.endswith(b"}\n") or b"\0" in line:
                        break
                    self.rows, size = self.rows + 1, size + len(line)
                stream.truncate(size)
                stream.write(heading * (not size))

    def add(self, results: list[Labelled]) -> None:
        rows = [
            {"labels": label_rows(each.labels), "flags": each.flags, "error": each.error} for each in results
        ]
        with writing_to(self.file), self.file.open("ab") as stream:
            stream.write("".join(json.dumps(row) + "\n" for row in rows).encode())
            stream.flush()
            os.fsync(stream.fileno())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with self.file.open("rb") as stream:
            yield from map(json.loads, islice(stream, 1, None))
