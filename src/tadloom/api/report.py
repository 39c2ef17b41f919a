"""`tadloom.report`."""

from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.io.tables import TableSource
from tadloom.parallel import Runner
from tadloom.plots.scene import DRAWN_RESULTS
from tadloom.reporting.assembly import write_page
from tadloom.results.files import check_free, replacing
from tadloom.results.result import Result, load
from tadloom.runs.arguments import Inputs, refuse


def report(
    result: Result | str | Path,
    output: str | Path | None = None,
    *,
    map: Any = None,
    genes: TableSource | None = None,
    peaks: Inputs | None = None,
    force: bool = False,
    nproc: int | None = None,
) -> Path:
    """Write one HTML page that shows a result and needs no network, and return its path.

    Args:
        result: A result of any kind, or its folder.
        output: The file to write. By default the folder's `report.html`, which replaces an earlier report.
        map: The maps, if they have moved: one for each of the result's inputs. Without them the page shows the
            calls alone.
        genes: A BED or GTF file, for a track and for the search by gene.
        peaks: BED files, a row each, or a dictionary that names them.
        force: Replace an earlier report at `output`.
        nproc: The most processes to use.

    Example:
        tadloom.report("changes", genes="genes.bed")
    """
    if output is None:
        if isinstance(result, Result):
            raise InputError("a result in memory has no folder; name the file to write with `output`.")
        output, force = Path(result, "report.html"), True
    folder = None if isinstance(result, Result) else Path(result)
    result = result if isinstance(result, Result) else load(result)
    check_free(output, force, "report")
    if result.kind not in DRAWN_RESULTS:
        refuse(f"on a result of `tadloom {result.kind}`", map=map, genes=genes, peaks=peaks)
    page = write_page(result, folder, map, genes, peaks, Runner(nproc))
    with replacing(output, "report", force=force) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return Path(output)
