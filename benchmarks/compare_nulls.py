"""False calls where nothing changed, and the distribution of p-values at --min-change 0."""

from itertools import combinations

import numpy as np
import pandas as pd
from common import print_table
from compare_common import METHODS, PRIMARY, REPLICATE, arguments, changed, compare, compared, counts, halves, map_path
from scipy import stats


def balanced(upper: np.ndarray) -> np.ndarray:
    coverage = np.maximum(upper.sum(axis=0) + upper.sum(axis=1), 1)
    return upper / np.outer(coverage, coverage)


def random_splits(upper: np.ndarray, rng: np.random.Generator) -> dict[str, tuple[list, list]]:
    one, other = halves(upper, rng)
    return {
        "halves": ([one], [other]),
        "half against a tenth of the other": ([one], [rng.binomial(other, 0.1)]),
        "halves of a hundredth": ([rng.binomial(one, 0.01)], [rng.binomial(other, 0.01)]),
        "halves, balanced": ([balanced(one)], [balanced(other)]),
        "quarters, 2 a side": (list(halves(one, rng)), list(halves(other, rng))),
    }


def false_calls(name: str, pairs: list[tuple[list, list]], resolution: int) -> dict:
    row = {"null": name, "runs": len(pairs)}
    for method in METHODS:
        results = [compared(a, b, resolution, method=method) for a, b in pairs]
        runs = [result.changes for result in results]
        if method == "tadloom":
            row["beyond quality"] = sum(result.summary.beyond_quality.fillna(False)[0] for result in results)
            row["flagged"] = sum(result.libraries.flag.count() for result in results)
            for table in ("domain_changes", "loop_changes", "compartment_changes"):
                row[table] = sum((result.tables[table].verdict == "changed").sum() for result in results)
        row[f"{method} boundaries"] = np.mean([len(run) for run in runs])
        row[f"{method} %"] = 100 * np.mean([len(changed(run)) / len(run) for run in runs])
    return row


def uniformity(name: str, pairs: list[tuple[list, list]], resolution: int) -> dict:
    pvalues = pd.concat(compare(a, b, resolution, min_change=0).pvalue for a, b in pairs).dropna()
    row = {"null": name, "p-values": len(pvalues), "sd of z": np.sqrt(np.mean(stats.norm.isf(pvalues / 2) ** 2))}
    row |= {f"below {level}": (pvalues < level).mean() for level in (0.01, 0.05, 0.5)}
    return row | {"KS p": stats.kstest(pvalues, "uniform").pvalue}


def main() -> None:
    options = arguments(__doc__, seeds=20)
    primary, replicate = (counts(map_path(options.shared, name), "chr22") for name in (PRIMARY, REPLICATE))
    draws = [random_splits(primary, np.random.default_rng(seed)) for seed in range(options.seeds)]
    splits = {name: [draw[name] for draw in draws] for name in draws[0]}
    print_table("P-values at --min-change 0", [uniformity(name, pairs, 50_000) for name, pairs in splits.items()])

    hct = [counts(map_path(options.shared, f"HCT116-HIC00{n}.chr22.100kb"), "chr22") for n in range(1, 8)]
    by_first_side = {
        chosen: ([hct[n] for n in chosen], [hct[n] for n in range(7) if n not in chosen])
        for chosen in combinations(range(7), 3)
    }
    same, across = (
        [([hct[i]], [hct[j]]) for i, j in combinations(range(7), 2) if ((i < 3) == (j < 3)) == alike]
        for alike in (True, False)
    )
    batches = by_first_side.pop((0, 1, 2))
    libraries = {
        "HCT-116, 3 against 4, batches mixed": list(by_first_side.values()),
        "HCT-116, 1-3 against 4-7": [batches],
        "HCT-116, 1 against 1 within a batch": same,
        "HCT-116, 1 against 1 across batches": across,
    }
    print_table(
        "Boundaries called changed",
        [false_calls(name, pairs, 50_000) for name, pairs in splits.items()]
        + [false_calls("GM12878 primary against replicate", [([primary], [replicate])], 50_000)]
        + [false_calls(name, pairs, 100_000) for name, pairs in libraries.items()],
    )


if __name__ == "__main__":
    main()
