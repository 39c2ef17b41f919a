"""Mapping a function over chromosomes or samples: here, on local processes or on any executor."""

from tadloom.parallel.runner import Runner
from tadloom.parallel.tasks import Outcome, Tables

__all__ = ["Outcome", "Runner", "Tables"]
