"""The size and cost of the report of a whole genome: of its calls, and of a comparison of two conditions.

The comparison is of the map with itself: its tables and maps are as large as any other's.

    python benchmarks/report_size.py --genome genome/map.cool
"""

import tempfile
from pathlib import Path

from common import parser, print_table
from processes import measure


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--genome", type=Path, required=True, help="a simulated genome, as a .cool file")
    arguments.add_argument("-p", "--nproc", type=int, default=2)
    options, rows = arguments.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for command, maps in (("call", [options.genome]), ("compare", [options.genome] * 2)):
            folder = Path(scratch, command)
            analysis = measure("tadloom", command, *maps, "-o", folder, "-p", options.nproc)
            report = measure("tadloom", "report", folder, "-p", options.nproc)
            rows.append(
                {
                    "result": command,
                    "report, MB": (folder / "report.html").stat().st_size / 1e6,
                    "report, CPU s": report.cpu_s,
                    "analysis, CPU s": analysis.cpu_s,
                    "report, peak MB": round(report.peak_mb),
                }
            )
    print_table("Reports of a genome", rows)


if __name__ == "__main__":
    main()
