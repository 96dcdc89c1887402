"""The command line. Each command is a thin call of the public function of the same purpose."""

from absa_bench.cli.app import main

__all__ = ["main"]
