import numpy as np
import pandas as pd
import pybigtools
import pytest

import tadloom

VALUES = [0.5, 0.5, 0.1, 0.4, -0.3, -0.2, 0.7, np.nan, -0.5, -0.5, -0.5, 0.1, 0.1, 0.1, 0.1]
"""For chr1, in bins of 100 kb."""
EXPECTED = {100: "A", 250: "A", 400: "A to B", 500: "B", 600: "B to A", 700: "", 800: "", 850: "B", 1000: "B"}
BINS = [(100_000 * at, 100_000 * (at + 1), value) for at, value in enumerate(VALUES)]
FILES = {
    "cis.vecs.tsv": ["chrom start end GC E1 E2"]
    + [f"chr1 {a} {b} 0.4 {'' if np.isnan(value) else value} -1" for a, b, value in BINS],
    "fanc.ev.txt": [f"1 {a + 1} {b} . {np.nan_to_num(value)} ." for a, b, value in BINS],
    "fanc.domains.bed": [
        f"1 {100_000 * a + 1} {100_000 * b} {name} 0.0 ."
        for a, b, name in ((0, 4, "A"), (4, 6, "B"), (6, 7, "A"), (8, 11, "B"), (11, 15, "A"))
    ],
    "fanc.named.bed": [f"1 {a + 1} {b} {'AB'[int(value < 0)]} {np.nan_to_num(value)} ." for a, b, value in BINS],
    "pc1.bedgraph": [f"chr1 {a} {b} {value}" for a, b, value in BINS],
    "eigen_chr1.txt": [str(value).replace("nan", "NaN") for value in VALUES],
}


def marks(calls, source):
    table = tadloom.annotate(calls, compartments=source).boundaries
    assert table.compartment_switch.dropna().tolist() == table.compartment.dropna().str.contains("to").tolist()
    assert table.compartment[table.chrom == "chr2"].isna().all()
    return {
        row.position // 1000: row.compartment
        for row in table[table.chrom == "chr1"].fillna({"compartment": ""}).itertuples()
    }


@pytest.mark.parametrize("name", FILES)
def test_every_tool_gives_the_same_switches(calls, save, name):
    assert marks(calls, save(name, *FILES[name])) == EXPECTED


def test_a_bigwig_does_too(calls, tmp_path):
    values = [("chr1", a, b, value) for a, b, value in BINS if np.isfinite(value)]
    pybigtools.open(str(tmp_path / "cis.bw"), "w").write({"chr1": 1_500_000}, values)
    assert marks(calls, tmp_path / "cis.bw") == EXPECTED


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["eigen.txt"], "neither its chromosome"),
        (["chr1_50kb.txt"], "check the assembly"),
        (["a_chr1.txt", "b_chr1.txt"], "two values"),
    ],
)
def test_juicers_files_that_cannot_be_placed(calls, save, names, message):
    with pytest.raises(tadloom.InputError, match=message):
        tadloom.annotate(calls, compartments=[save(name, *FILES["eigen_chr1.txt"]) for name in names])


def test_an_eigenvector_with_the_genes_in_b_is_turned(calls, save):
    starts = np.arange(400_000, 600_000, 3000)
    genes = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 100, "name": starts})
    found = tadloom.annotate(calls, compartments=save("pc1.bedgraph", *FILES["pc1.bedgraph"]), genes=genes)
    assert "negative is taken for A" in found.run["warnings"][-1]
    assert found.boundaries.compartment[:5].tolist() == ["B", "B", "B to A", "A", "A to B"]


def test_enrich_groups_by_compartment_against_the_same_background(calls, save, tmp_path):
    tadloom.annotate(calls, compartments=save("pc1.bedgraph", *FILES["pc1.bedgraph"])).write(tmp_path / "marked")
    peaks = save("peaks.bed", "chr1 400000 400100", "chr1 600000 600100")
    options = {"peaks": peaks, "flank": "10kb", "permutations": 50}
    table = tadloom.enrich_peaks(tmp_path / "marked", by="compartment", **options).enrichment
    assert dict(zip(table.group[1:], table.observed[1:], strict=True)) == {
        "within A": 0,
        "within B": 0,
        "A/B switch": 1,
    }
    assert table.expected[0] == tadloom.enrich_peaks(calls, **options).enrichment.expected[0]
