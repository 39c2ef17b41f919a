"""Real differences, and what must not matter: the order of the maps, and where a chromosome starts."""

import numpy as np
import pandas as pd
from common import print_table
from compare_common import METHODS, arguments, changed, map_path

import tadloom
from tadloom.comparing.patterns import PATTERNS

RECOVERY = [f"HCT116-recovery-{minutes:03}min.chr22.50kb" for minutes in (20, 40, 60, 180)]
CELL_LINES = ["GM12878.chr2-8-48Mb.40kb", "IMR90.chr2-8-48Mb.40kb"]
CROPPED_BINS, MARGIN = 7, 3_000_000


def summary(name: str, method: str, maps: list[str], options: dict) -> dict:
    row = tadloom.compare(*maps, method=method, nproc=1, **options).summary.iloc[0]
    shown = ["tested", "stronger", "weaker", "ratio", "trend", "beyond_quality"]
    return {"comparison": name, "method": method, **row.reindex(shown)}


def drawn(name: str, maps: list[str]) -> dict:
    """The splits and merges whose whole and parts are drawn, and the domains of each map's own call that stay."""
    result = tadloom.compare(*maps, nproc=1)
    rows = result.changes[result.changes.change.isin(["split", "merge"])]
    named = [
        {f"{span}@{row[role]}" for role in ("reference", "condition") for span in row[f"domains_{role}"].split(";")}
        for _, row in rows.iterrows()
    ]
    stay = []
    for path, condition in zip(maps, result.run["conditions"], strict=True):
        kept = result.domains[result.domains.condition == condition]
        pairs = tadloom.call(path, nproc=1).domains.merge(kept, on="chrom", suffixes=("", "_kept"))
        apart = np.maximum((pairs.start - pairs.start_kept).abs(), (pairs.end - pairs.end_kept).abs())
        stay.append((apart.groupby(pairs.id).min() <= 2 * result.run["resolution"]).mean())
    shown = sum(map(set(result.domains.id).issuperset, named))
    return {"comparison": name, "splits and merges": len(rows), "drawn": shown, "own domains that stay": min(stay)}


def typed_alike(name: str, maps: list[str]) -> dict:
    """The changes from the first map to the last that a comparison of the two and the whole course both find."""
    pair, course = (changed(each.changes) for each in (tadloom.compare(maps[0], maps[-1]), tadloom.timecourse(maps)))
    course = course[course.condition == pair.condition.iloc[0]]
    both = pd.merge_asof(pair, course, on="position", tolerance=(pair.end - pair.start).max(), direction="nearest")
    counts = {"pair": len(pair), "course": len(course), "both": both.change_y.count()}
    return {"maps": name, **counts, "typed alike": (both.change_x == both.change_y).sum()}


def kept_after_cropping(maps: list[str], method: str, chrom: str, first: int) -> dict:
    """Crop 7 bins after the first measurable one, and look at what lies 3 Mb or more further on."""
    whole = tadloom.compare(*maps, method=method, nproc=1)
    start = first + CROPPED_BINS * whole.run["resolution"]
    cropped = tadloom.compare(*maps, method=method, nproc=1, region=f"{chrom}:{start}-{whole.run['chromsizes'][chrom]}")
    before, after = (result.changes[result.changes.position > start + MARGIN] for result in (whole, cropped))
    return {
        "chromosome": chrom,
        "method": method,
        "boundaries kept": before.position.isin(after.position).mean(),
        "calls kept, with their type": len(before[["position", "change"]].merge(after)) / len(before),
        "changes kept": changed(before).position.isin(changed(after).position).mean(),
    }


def main() -> None:
    shared = arguments(__doc__).shared
    recovery, cell_lines = ([map_path(shared, name) for name in names] for names in (RECOVERY, CELL_LINES))
    formats = shared / "data" / "formats"
    pairs = {
        "cohesin recovery, 20 to 180 min": (recovery[::3], {}),
        "GM12878 to IMR-90, chr2, 40 kb": (cell_lines, {}),
        "GM12878 to IMR-90, 100 kb": ([map_path(shared, f"{name}.100kb") for name in ("GM12878", "IMR90")], {}),
        "HCT-116 to RAD21 depleted": (
            [formats / f"labelled.HCT116-{name}.chr21.50kb.matrix.gz" for name in ("control", "RAD21depleted")],
            {"chrom": "chr21"},
        ),
        "worm, wild type to mutant": (
            [formats / f"cworld-worm-{name}.10kb.matrix.gz" for name in ("wildtype", "mutant")],
            {},
        ),
    }
    print_table("Changes", [summary(name, method, *pair) for name, pair in pairs.items() for method in METHODS])
    print_table("Drawn", [drawn(name, maps) for name, (maps, _) in list(pairs.items())[:3]])
    sox2 = [str(shared / "data" / "studies" / path) for path in pd.read_table(shared / "data/studies/sox2.tsv").path]
    print_table("Changes", [typed_alike("cohesin recovery", recovery), typed_alike("Sox2", sox2)])
    tables = {method: tadloom.timecourse(recovery, method=method, nproc=1).boundaries for method in METHODS}
    courses = {method: table.pattern for method, table in tables.items()}
    print_table("The unresolved", [tables["tadloom"].query("pattern == 'unresolved'").verdict.value_counts().to_dict()])
    print_table(
        "Cohesin recovery over time",
        [{"method": method, **pd.Categorical(found, PATTERNS).value_counts()} for method, found in courses.items()],
    )
    crops = [(cell_lines, "chr2", 7_960_000), (recovery[::3], "chr22", 16_850_000)]
    print_table(
        "Cropping the start",
        [kept_after_cropping(maps, method, chrom, first) for maps, chrom, first in crops for method in METHODS],
    )


if __name__ == "__main__":
    main()
