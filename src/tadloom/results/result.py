"""A result in memory, and its folder."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tadloom import __version__

FORMAT_VERSION = 1


@dataclass(eq=False, repr=False)
class Result:
    """Tables, as attributes (`result.domains`) and in `tables`, with the record of the run that made them."""

    kind: str
    tables: dict[str, pd.DataFrame]
    run: dict[str, Any]
    attachments: dict[str, Callable[[Path], object]] = field(default_factory=dict)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (tables := self.__dict__.get("tables", {})):
            raise AttributeError(f"this result has no table {name!r}; it has {', '.join(tables)}")
        return tables[name]

    def write(self, folder: str | Path, *, force: bool = False) -> Path:
        """Write the result folder."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=force)
        for name, table in self.tables.items():
            table.to_csv(folder / f"{name}.tsv", sep="\t", index=False, na_rep="NA")
        for name, save in self.attachments.items():
            save(folder / name)
        run = {"format_version": FORMAT_VERSION, "tadloom_version": __version__, "kind": self.kind, **self.run}
        (folder / "run.json").write_text(json.dumps(run | {"tables": list(self.tables)}, indent=1))
        return folder


def load(folder: str | Path) -> Result:
    """Read a result folder."""
    run = json.loads(Path(folder, "run.json").read_text())
    tables = {name: pd.read_table(Path(folder, f"{name}.tsv"), dtype={"chrom": str}) for name in run["tables"]}
    return Result(run["kind"], tables, run)
