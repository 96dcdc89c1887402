"""Find plugins, installed or local, and import their components on demand."""

from absa_bench.registry.lookup import Registry
from absa_bench.registry.offers import KINDS

__all__ = ["KINDS", "Registry"]
