"""The command line. Each command is a thin call of the public function of the same purpose."""

from absa_bench.cli.commands import main

__all__ = ["main"]
