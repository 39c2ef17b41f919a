"""`tadloom.report`."""

from pathlib import Path
from typing import Any

from tadloom.errors import InputError
from tadloom.parallel import Runner
from tadloom.plots.scene import KINDS
from tadloom.reporting.assembly import write_page
from tadloom.results.files import check_free, replacing
from tadloom.results.result import Result, load
from tadloom.runs.arguments import refuse


def report(
    result: Result | str | Path,
    output: str | Path | None = None,
    *,
    map: Any = None,
    force: bool = False,
    nproc: int | None = None,
) -> Path:
    """Write one HTML page that shows a result and needs no network, and return its path.

    Args:
        result: A result of any kind, or its folder.
        output: The file to write. By default the folder's `report.html`, which replaces an earlier report.
        map: The maps, if they have moved: one for each of the result's inputs. Without them the page shows the
            calls alone.
        force: Replace an earlier report at `output`.
        nproc: The most processes to use.

    Example:
        tadloom.report("changes")
    """
    if output is None:
        if isinstance(result, Result):
            raise InputError("a result in memory has no folder; name the file to write with `output`.")
        output, force = Path(result, "report.html"), True
    result = result if isinstance(result, Result) else load(result)
    check_free(output, force, "report")
    if result.kind not in KINDS:
        refuse(f"on a result of `tadloom {result.kind}`", map=map)
    page = write_page(result, map, Runner(nproc))
    with replacing(output, "report", force=force) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return Path(output)
