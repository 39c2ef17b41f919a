"""What all functions that read maps share: their options, the regions to work on, and the record of the run."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from tadloom.genome import Region, parse_region
from tadloom.io.contact_map import ContactMap
from tadloom.io.opener import ReadOptions, open_map
from tadloom.parallel import Runner, Tables

log = logging.getLogger(__name__)


class MapOptions(ReadOptions, total=False):
    """The keyword options of every function that reads maps."""

    region: str | Sequence[str] | None
    view: Any
    nproc: int | None
    executor: Executor | None
    seed: int


@dataclass
class Study:
    """Maps that agree in assembly and resolution, and the regions that they have in common."""

    maps: list[ContactMap]
    regions: list[Region]
    runner: Runner
    seed: int
    skipped: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, sources: Sequence[Any], options: MapOptions) -> "Study":
        reading: Any = {key: value for key, value in options.items() if key in ReadOptions.__annotations__}
        maps = [open_map(source, **reading) for source in sources]
        asked = options.get("region") or list(maps[0].chromsizes)
        regions = [parse_region(text, maps[0].chromsizes) for text in ([asked] if isinstance(asked, str) else asked)]
        return cls(maps, regions, Runner(options.get("nproc"), options.get("executor")), options.get("seed") or 0)

    @property
    def resolution(self) -> int:
        return self.maps[0].resolution

    def warn(self, message: str) -> None:
        """Tell the user now, and keep the words for `run.json` and the report."""
        log.warning(message)
        self.warnings.append(message)

    def skip(self, region: Region, reason: str) -> None:
        self.skipped.append({"chrom": region.chrom, "region": str(region), "reason": reason})

    def over_regions(self, function: Callable[..., Tables], *arguments: Any, doing: str) -> Tables:
        """Run `function(region, *arguments)` on every region, and join the tables of the same name."""
        tasks = {str(region): (region, *arguments) for region in self.regions}
        return join_tables(self.runner.map(function, tasks, doing))

    def record(self, **parameters: Any) -> dict[str, Any]:
        """The run's entries for `run.json`."""
        return {
            "parameters": {**parameters, "seed": self.seed},
            "inputs": [{"name": each.name, "path": each.path, "format": each.format} for each in self.maps],
            "resolution": self.resolution,
            "assembly": self.maps[0].assembly,
            "chromsizes": {region.chrom: self.maps[0].chromsizes[region.chrom] for region in self.regions},
            "regions": [list(region) for region in self.regions],
            "skipped": self.skipped,
            "warnings": self.warnings,
        }


def join_tables(parts: Iterable[Tables]) -> Tables:
    """Concatenate the tables of the same name."""
    pieces: dict[str, list[pd.DataFrame]] = {}
    for part in parts:
        for name, table in part.items():
            pieces.setdefault(name, []).append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in pieces.items()}
