"""What `call` adds for single cells. Their sum, the pseudo-bulk, is called like any other map."""

from dataclasses import replace
from typing import Any

import pandas as pd

from tadloom.calling.calls import Caller
from tadloom.calling.cells import Tally, agreement_with, call_cell
from tadloom.calling.selection import DomainChoice
from tadloom.errors import InputError
from tadloom.fdr import qvalues
from tadloom.io.maps.agreement import pool
from tadloom.io.maps.contact_map import ContactMap
from tadloom.io.maps.opener import cells_in, open_cell_sheet
from tadloom.parallel import Outcome, Tables
from tadloom.runs.options import MapOptions, read_options
from tadloom.runs.study import Study

FDR = 0.05


def map_or_cells(source: Any, sheet: Any, options: MapOptions) -> Any:
    """The map to call: the one given, or the sum of the cells in a sample sheet."""
    if (source is None) == (sheet is None):
        raise InputError("give either a map or, for single cells, a sample sheet with --samples.")
    return source if sheet is None else open_cell_sheet(sheet, read_options(options))


def with_cells(study: Study, caller: Caller, choice: DomainChoice, tables: Tables) -> Tables:
    """The pseudo-bulk's tables with those of its cells. Any other map's tables come back as they are."""
    cells = [_on_all_chromosomes(cell, study) for cell in cells_in(study.maps[0])]
    if not cells:
        return tables
    references = _other_halves(study, cells, caller)
    tally, parts = Tally.over(study.regions, study.resolution), []
    tasks = {f"cell {cell.name}": (cell, study.regions, caller, choice) for cell in cells}
    for number, called in enumerate(study.runner.map(call_cell, tasks, "Calling cells")):
        tally.add(edges := called.tables["edges"])
        reference = references[number % 2] if references else edges.assign(scored=False)
        summary = called.tables["depth"].assign(boundaries=edges["called"].sum(), **agreement_with(edges, reference))
        summary.insert(0, "cell", name := cells[number].name)
        own = {f"cell_{kind}": called.tables[kind].assign(cell=name) for kind in ("domains", "boundaries")}
        parts.append(Outcome({"cells": summary} | own))
        study.record.add("masked", *called.masked)
    added = Outcome.joined(parts).tables
    added["cells"]["qvalue"] = qvalues(added["cells"]["pvalue"])
    _warn_of_chance(study, added["cells"])
    return tables | {name: tally.annotate(tables[name]) for name in ("boundaries", "scores")} | added


def _on_all_chromosomes(cell: ContactMap, study: Study) -> ContactMap:
    """A cell may have no read on a chromosome that others have. As a pool of one it is empty there, not absent."""
    return replace(pool([cell], cell.name, cell.path, cell.format), chromsizes=study.chromsizes)


def _other_halves(study: Study, cells: list[ContactMap], caller: Caller) -> list[pd.DataFrame]:
    """The edges of the summed odd cells, then of the even. A cell would agree with a sum that held its own reads."""
    if len(cells) < 2:
        return []
    halves = {name: pool(cells[first::2], name, None, "cells") for name, first in (("odd cells", 1), ("even cells", 0))}
    tasks = {name: (half, study.regions, caller, DomainChoice()) for name, half in halves.items()}
    return [called.tables["edges"] for called in study.runner.map(call_cell, tasks, "Calling halves")]


def _warn_of_chance(study: Study, cells: pd.DataFrame) -> None:
    doubtful = int((~(cells["qvalue"] <= FDR)).sum())
    if len(cells) == 1:
        study.record.warn("There is only one cell, so its calls cannot be checked against chance.")
    elif doubtful:
        study.record.warn(
            f"In {doubtful:,} of {len(cells):,} cells the calls are no better than chance: they agree with the other "
            "cells' sum no more than shifted boundaries do, or there are none (see the table `cells`). Rely on the "
            "pseudo-bulk rather than on those cells, or choose a coarser -r."
        )
