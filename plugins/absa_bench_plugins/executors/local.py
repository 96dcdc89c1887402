from contextlib import nullcontext

from absa_bench import Executor


class Local(Executor):
    """Everything runs in this process."""

    def connect(self) -> nullcontext[None]:
        return nullcontext()
