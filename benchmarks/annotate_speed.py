"""The time and memory of `tadloom annotate` against a genome of human size at 10 kb, from files to files.

The peer, in the same run, is bioframe on tables in memory: only the joins with domains, boundaries and genes from which
the answers would then have to be worked out.
"""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import bioframe
import numpy as np
import pandas as pd
from biology_speed import planted_calls
from common import parser, print_table
from processes import measure

import tadloom

REGIONS, PAIRS, VARIANTS, GENES = 1_000_000, 1_000_000, 100_000, 20_000


def scattered(calls: tadloom.Result, count: int, shortest: int, longest: int, rng: np.random.Generator) -> pd.DataFrame:
    """Named intervals whose lengths are uniform in the logarithm."""
    places = calls.scores.sample(count, replace=True, random_state=rng, ignore_index=True)
    starts = places["position"] + rng.integers(10_000, size=count)
    ends = starts + np.geomspace(shortest, longest, count).astype(int)[rng.permutation(count)]
    ends = ends.clip(upper=places["chrom"].map(calls.run["chromsizes"])).clip(lower=starts + 1)
    return places[["chrom"]].assign(start=starts, end=ends, name="n" + places.index.astype(str))


def as_comparison(calls: tadloom.Result, rng: np.random.Generator) -> tadloom.Result:
    """A tenth of the boundaries are lost, with their domains."""
    lost = rng.random(len(calls.boundaries)) < 0.1
    changes = calls.boundaries.assign(reference="a", condition="b", change=np.where(lost, "merge", "unchanged"))
    changes = changes.assign(strength_reference=changes["strength"], strength_condition=changes["strength"] * ~lost)
    gone = pd.MultiIndex.from_frame(changes.loc[lost, ["chrom", "position"]])
    ended = [pd.MultiIndex.from_frame(calls.domains[["chrom", side]]).isin(gone) for side in ("start", "end")]
    domains = pd.concat(
        [calls.domains.assign(condition="a"), calls.domains[~(ended[0] | ended[1])].assign(condition="b")]
    )
    tables = calls.tables | {"changes": changes, "domains": domains}
    return tadloom.Result("compare", tables, calls.run | {"conditions": ["a", "b"]})


def bioframe_seconds(spans: pd.DataFrame, *others: pd.DataFrame) -> float:
    start = time.process_time()
    for other in others:
        bioframe.overlap(spans, other[["chrom", "start", "end"]], how="inner")
    return time.process_time() - start


def prepare(scratch: Path) -> tuple[str, dict[str, tuple[int, float]]]:
    """Write the inputs. Returns their description, and each question's number of rows and bioframe's time."""
    rng = np.random.default_rng(0)
    calls = planted_calls(rng)
    calls.boundaries["strength"] = rng.gamma(2, 0.4, len(calls.boundaries))
    genes, regions = scattered(calls, GENES, 2000, 500_000, rng), scattered(calls, REGIONS, 200, 5000, rng)
    spans, variants = scattered(calls, PAIRS, 10_000, 2_000_000, rng), scattered(calls, VARIANTS, 1000, 10**7, rng)
    pairs = spans[["chrom", "start"]].assign(
        end=spans["start"] + 1000, other=spans["chrom"], last=spans["end"] - 1000, stop=spans["end"], name=spans["name"]
    )
    kinds = rng.choice(["DEL", "DUP", "INV"], VARIANTS)
    records = {"#CHROM": variants["chrom"], "POS": variants["start"], "ID": variants["name"], "REF": "N"}
    records |= {"ALT": "<" + kinds + ">", "QUAL": ".", "FILTER": "PASS"}
    records["INFO"] = "SVTYPE=" + kinds + ";END=" + variants["end"].astype(str)
    files = {"genes": genes, "regions": regions, "pairs": pairs, "variants": pd.DataFrame(records)}
    for name, table in files.items():
        table.to_csv(scratch / name, sep="\t", header=name == "variants", index=False)
    for each in (calls, as_comparison(calls, rng)):
        each.write(scratch / each.kind)
    peers = {
        name: (
            len(asked),
            bioframe_seconds(asked, calls.domains, calls.boundaries, *([] if name == "pairs" else [genes])),
        )
        for name, asked in (("regions", regions), ("pairs", spans), ("variants", variants))
    }
    return f"{len(calls.domains):,} domains, {len(calls.boundaries):,} boundaries and {GENES:,} genes", peers


def main() -> None:
    parser(__doc__).parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        with ProcessPoolExecutor(1) as apart:  # This process stays small, as its peak counts in the others'.
            title, peers = apart.submit(prepare, scratch).result()
        for (name, (count, peer)), kind in product(peers.items(), ("call", "compare")):
            inputs = [f"--{name}", scratch / name, "--genes", scratch / "genes"]
            cost = measure("tadloom", "annotate", scratch / kind, *inputs, "-o", scratch / "out", "--force")
            row = {"Input": f"{count:,} {name}", "Result": kind, "CPU s": cost.cpu_s}
            rows.append(row | {"Peak MB": round(cost.peak_mb), "Over bioframe's joins": cost.cpu_s / peer})
    print_table(title, rows)


if __name__ == "__main__":
    main()
