"""Mapping a function over chromosomes or samples: here, on local processes or on any executor."""

from tadloom.parallel.runner import Runner
from tadloom.parallel.tasks import Columns, Outcome, Tables, as_table

__all__ = ["Columns", "Outcome", "Runner", "Tables", "as_table"]
