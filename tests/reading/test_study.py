"""What people bring, through the public functions and the command."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from map_files import BIN, CHROM, EDGES, TEXT_FORMATS, counts, save, tadloom_command, text, write_cool, write_hic

import tadloom
from tadloom import InputError
from tadloom.genome import Region
from tadloom.io.maps.opener import open_map
from tadloom.io.samples import read_samples
from tadloom.parallel import Outcome
from tadloom.runs.study import Study

MATRIX = counts()


@pytest.fixture(scope="module")
def cool(tmp_path_factory):
    return write_cool(tmp_path_factory.mktemp("maps") / "wt.cool", {CHROM: MATRIX, "chr8": counts(1)}, assembly="hg19")


def flags(options):
    return [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]


def test_the_same_counts_give_identical_calls_in_every_format(tmp_path):
    sources = {
        "cool": [write_cool(tmp_path / "m.cool", {CHROM: MATRIX})],
        "mcool": [write_cool(f"{tmp_path}/m.mcool::resolutions/{BIN}", {CHROM: MATRIX}).partition("::")[0]],
        "hic": [write_hic(tmp_path / "m.hic", {CHROM: MATRIX})],
    }
    for name in ("dense", "n x (n+3)", "triplets, both", "pairs"):
        rows, options = TEXT_FORMATS[name]
        sources[name] = [save(tmp_path / f"{name}.txt", text(rows(MATRIX))), *flags(options)]
    for name, arguments in sources.items():
        assert tadloom_command("call", *arguments, "-o", tmp_path / name).exit_code == 0
        for table in ("domains.tsv", "boundaries.tsv", "scores.tsv", "gaps.tsv"):
            assert (tmp_path / name / table).read_text() == (tmp_path / "cool" / table).read_text()
    assert {edge * BIN for edge in EDGES[2:-2]} <= set(tadloom.load(tmp_path / "cool").boundaries.position)


def test_balanced_values_and_na_rows_are_accepted_and_counted(tmp_path):
    matrix = MATRIX / 3
    matrix[[15, 40]] = matrix[:, [15, 40]] = np.nan
    matrix[2, 5] = matrix[5, 2] = np.inf
    path = save(tmp_path / "m.txt", text(matrix.tolist()).replace("nan", "NA"))
    assert tadloom_command("call", path, "--chrom", CHROM, "-r", BIN, "-o", tmp_path / "out").exit_code == 0
    run = json.loads((tmp_path / "out/run.json").read_text())
    assert run["masked_bins"] == 2
    assert run["masked"][0]["cells"] == 60 + 59 + 1


def test_tiny_and_empty_chromosomes_are_skipped_in_one_line(tmp_path):
    contigs = {f"contig{number}": np.ones((2, 2), dtype=int) for number in range(300)}
    path = write_cool(
        tmp_path / "m.cool", {CHROM: MATRIX, "chrY": 0 * MATRIX, "chrM": np.ones((1, 1), dtype=int)} | contigs
    )
    outcome = tadloom_command("call", path, "-o", tmp_path / "out")
    (line,) = [line for line in outcome.stderr.splitlines() if "chrY" in line or "contig" in line]
    assert line.startswith("Skipped chrY (no contacts); chrM, contig0") and "297 more" in line
    result = tadloom.load(tmp_path / "out")
    assert len(result.run["skipped"]) == 302
    assert set(result.domains.chrom) == {CHROM}


def test_a_worker_may_skip_its_region(cool):
    def work(region, unwanted):
        return (
            Outcome(skipped="not today") if region.chrom in unwanted else {"t": pd.DataFrame({"chrom": [region.chrom]})}
        )

    study = Study.open([cool], {"nproc": 1})
    assert study.over_regions(work, [CHROM], doing="Trying").tables["t"].chrom.tolist() == ["chr8"]
    assert study.record.facts["skipped"] == [{"chrom": CHROM, "region": "chr7:0-3,000,000", "reason": "not today"}]
    with pytest.raises(InputError, match="nothing to work on: chr7, chr8"):
        study.over_regions(work, ["chr8"], doing="Trying")


def test_names_are_reconciled_and_no_common_chromosome_is_an_error(cool, tmp_path):
    bare = write_cool(tmp_path / "bare.cool", {"7": MATRIX, "9": MATRIX}, assembly="GRCh37")
    result = tadloom.compare(cool, bare, nproc=1)
    assert set(result.changes.chrom) == {CHROM} and set(result.changes.change) <= {"unchanged", "untested"}
    assert [entry["reason"] for entry in result.run["skipped"]] == ["not in bare", "not in wt"]
    with pytest.raises(InputError, match="no chromosome in common"):
        tadloom.compare(cool, write_cool(tmp_path / "fly.cool", {"2L": MATRIX}))


@pytest.mark.parametrize(
    ("matrix", "options", "both_values"),
    [
        (MATRIX, {"assembly": "hg38"}, "hg19 but .* hg38"),
        (MATRIX[:30, :30], {"resolution": 2 * BIN}, "50 kb but .* 100 kb"),
        (MATRIX[:50, :50], {}, "3,000,000 bp .* 2,500,000 bp"),
    ],
)
def test_maps_that_disagree_are_refused_with_both_values(cool, tmp_path, matrix, options, both_values):
    with pytest.raises(InputError, match=both_values):
        tadloom.compare(cool, write_cool(tmp_path / "ko.cool", {CHROM: matrix}, **options))


def test_regions_are_sorted_and_widened_to_bins_without_overlapping(cool, tmp_path):
    view = save(tmp_path / "arms.bed", "7\t1520000\t9000000\n7\t70000\t1520000\nchr21\t0\t5\n")
    study = Study.open([cool], {"view": view, "region": "8:1Mb-2,010,000"})
    assert study.regions == [(CHROM, 50_000, 1_550_000), (CHROM, 1_550_000, 3_000_000), ("chr8", 1_000_000, 2_050_000)]
    assert [entry["chrom"] for entry in study.record.facts["skipped"]] == ["chr21"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--region", "chr9"], "no chromosome 'chr9'"),
        (["--region", "chr7", "--region", "7:1Mb-2Mb"], "overlap"),
        (["--region", "chr7:0-100kb"], "under 10 bins"),
        (["-r", "75kb"], "no 75 kb resolution. It has 50 kb"),
        (["-r", "0"], "cannot be a resolution"),
        (["--chrom", "chr7"], "use --region"),
        (["--bins", "x.bed"], "--bins is for HiC-Pro"),
        (["--view", "absent.bed"], "absent.bed does not exist"),
    ],
)
def test_bad_options_get_one_message_and_no_folder(cool, tmp_path, arguments, cause):
    outcome = tadloom_command("call", cool, *arguments, "-o", tmp_path / "out")
    assert outcome.exit_code == 2
    assert outcome.stderr.startswith("error: ") and outcome.stderr.count("\n") == 1 and cause in outcome.stderr
    assert not list(tmp_path.iterdir())


def test_an_all_zero_map_is_an_error():
    with pytest.raises(InputError, match="all zero"):
        tadloom.call(np.zeros((40, 40)), resolution=BIN)


def test_an_unknown_keyword_is_a_type_error(cool):
    with pytest.raises(TypeError, match="unexpected keyword argument 'resolutoin'"):
        tadloom.call(cool, resolutoin=BIN)


def test_a_sheet_names_its_maps_and_its_faulty_row(cool, tmp_path):
    rows = [("sample", "condition", "path"), ("NA", "wt", cool), ("b", "ko", "absent.cool")]
    samples = read_samples(save(tmp_path / "s.tsv", text(rows)))
    with pytest.raises(InputError, match=r"s\.tsv, line 3: .*absent\.cool does not exist"):
        Study.open(samples.path.tolist(), {}, samples)
    (entry,) = Study.open([cool], {}, samples[:1]).result("call", {}).run["inputs"]
    assert (entry["name"], entry["condition"], entry["path"]) == ("NA", "wt", str(cool))


def test_a_long_chromosome_is_read_in_the_memory_of_its_band():
    n = 60_000
    contact_map = open_map(scipy.sparse.diags_array([1.0, 2.0], offsets=[1, 30_000], shape=(n, n)), resolution=1000)
    tracemalloc.start()
    band = contact_map.band(region := Region("chr1", 0, n * 1000), 100)
    sums = contact_map.row_sums(region)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert band.counts.sum() == n - 1 and sums[100] == 4
    assert peak < 1.5 * band.counts.nbytes
