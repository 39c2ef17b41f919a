"""The record of a run, which becomes `run.json`."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tadloom.parallel import Tables
from tadloom.results.call_set import CallSet, Source, load_calls
from tadloom.results.result import Result
from tadloom.runs.arguments import by_name

log = logging.getLogger(__name__)


@dataclass
class Record:
    """The one thing that a run writes to as it goes. It stays with the driver: workers return an `Outcome`."""

    inputs: list[dict[str, Any]] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)
    """Those that were settled on the way."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Further entries of `run.json`, such as `resolution`."""
    warnings: list[str] = field(default_factory=list)
    attachments: dict[str, Callable[[Path], object]] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The run's read options, which also place calls that are in bin numbers."""

    def warn(self, *messages: str) -> None:
        """Tell the user now, once, and keep the words for `run.json` and the report."""
        for message in messages:
            if message not in self.warnings:
                log.warning("%s", message)
                self.warnings.append(message)

    def add(self, fact: str, *entries: Any) -> None:
        """Extend a fact that is a list."""
        self.facts.setdefault(fact, []).extend(entries)

    def uses(self, source: object, name: str, role: str) -> None:
        """Note an input other than a study's maps."""
        path = str(Path(source).absolute()) if isinstance(source, str | Path) else None
        self.inputs.append({"name": name, "path": path, "role": role})

    def named(self, sources: Any, role: str) -> dict[str, Any]:
        """The inputs of one option by name, each noted."""
        found = by_name(sources, role)
        for name, source in found.items():
            self.uses(source, name, role)
        return found

    def calls(
        self,
        source: Source,
        intervals: str | None = None,
        *,
        assume: str | None = None,
        like: CallSet | None = None,
        role: str = "calls",
        as_called: bool = False,
    ) -> CallSet:
        """Load and note calls to analyse. The first set gives the run its resolution and assembly.

        Unless they are wanted `as_called`, they lack the domains that are compartments.
        """
        calls = load_calls(source, intervals, assume=assume, reading=self.reading, like=like)
        calls.need_boundaries()
        self.warn(*calls.warnings)
        self.uses(source, calls.name, role)
        self.inputs[-1] |= {"format": calls.format} if calls.format else {}
        self.facts = {"resolution": calls.resolution, "assembly": calls.assembly, "annotations": []} | self.facts
        return calls if as_called else calls.without_compartments()

    def result(self, kind: str, tables: Tables, /, **parameters: Any) -> Result:
        run = {"parameters": parameters | self.parameters, "inputs": self.inputs} | self.facts
        return Result(kind, tables, run | {"warnings": self.warnings}, self.attachments)
