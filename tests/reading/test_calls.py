"""Other callers' results."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from map_files import BIN, CHROM, EDGES, counts, save, tadloom_command, text, write_cool

import tadloom
from tadloom import InputError
from tadloom.results.call_set import load_calls

ARROWHEAD = "#chr1 x1 x2 chr2 y1 y2 name score strand1 strand2 color score uVarScore"
TOPDOM = ("chr", "from.id", "from.coord", "to.id", "to.coord", "tag", "size")


def topdom(spans, r):
    tagged = [(0, spans[0][0], "gap"), *((*span, "domain") for span in spans)]
    return [(CHROM, s + 1, s * r, e, e * r, tag, (e - s) * r) for s, e, tag in tagged]


# The rows that each caller writes for domains given in bins, at a bin size; and the name of its format.
IN_BASE_PAIRS = {
    "arrowhead": lambda spans, r: [
        ARROWHEAD.split(),
        ["# juicer_tools version 2.20.00"],
        *((CHROM, s * r, e * r, CHROM, s * r, e * r, *"....", "255,255,0", 0.9, 0.3) for s, e in spans),
    ],
    "topdom": lambda spans, r: [TOPDOM, *topdom(spans, r)],
    "topdom, no header": topdom,
    "topdom, from R": lambda spans, r: [TOPDOM, *((k + 1, *row) for k, row in enumerate(topdom(spans, r)))],
    "topdom, BED": lambda spans, r: [(row[0], row[2], row[4], row[5]) for row in topdom(spans, r)],
    "armatus": lambda spans, r: [(CHROM, s * r, e * r - 1) for s, e in spans],
    "arrowhead, no header": lambda spans, r: [(CHROM, s * r, e * r) * 2 for s, e in spans],
    "loci": lambda spans, r: [("domain", "score"), *((f"{CHROM}:{s * r}-{e * r}", 0.5) for s, e in spans)],
    "bed, from 1": lambda spans, r: [(CHROM, s * r + 1, e * r) for s, e in spans],
    "bed, with R's row names": lambda spans, r: [
        ("V1", "V2", "V3"),
        *((k + 1, CHROM, s * r, f"{e * r:e}") for k, (s, e) in enumerate(spans)),
    ],
    "table, GRanges": lambda spans, r: [
        ("seqnames", "start", "end", "width", "strand"),
        *((CHROM, s * r + 1, e * r, (e - s) * r, "*") for s, e in spans),
    ],
}
IN_BINS = {
    "ontad": lambda spans, r: [(1, 999, 0, 1.0, 9.5), *((s + 1, e, 1, 1.5, 0.8) for s, e in spans)],
    "ontad, sharing a bin": lambda spans, r: [(1, 999, 0, 1.0, 9.5), *((s, e, 1, 1.5, 0.8) for s, e in spans)],
    "tadbit": lambda spans, r: [
        ("#", "start", "end", "score"),
        *((k + 1, s + 1.0, e, 7) for k, (s, e) in enumerate(spans)),
    ],
    "spans": lambda spans, r: [("startbin", "endbin"), *((s, e - 1) for s, e in spans)],
    "spans, no header": lambda spans, r: spans,
    "armatus, in bins": lambda spans, r: [(CHROM, s, e - 1) for s, e in spans],
    "bed, in bins": lambda spans, r: [(CHROM, s, e) for s, e in spans],
}
WRITERS = IN_BASE_PAIRS | IN_BINS
SPANS = list(pairwise(EDGES[1:]))


@pytest.mark.parametrize("name", WRITERS)
@given(
    lengths=st.lists(st.integers(3, 40), min_size=4, max_size=70),
    size=st.sampled_from([1000, 25_000, 40_000]),
    separator=st.sampled_from("\t "),
)
@settings(max_examples=3)
def test_domains_read_back(tmp_path_factory, name, lengths, size, separator):
    spans = list(pairwise(np.cumsum(lengths).tolist()))
    path = save(tmp_path_factory.getbasetemp() / "calls.txt", text(WRITERS[name](spans, size), separator))
    calls = load_calls(path, reading={"resolution": size, "chrom": CHROM} if name in IN_BINS else {})
    assert calls.format == name.partition(",")[0]
    assert calls.domains[["chrom", "start", "end"]].to_numpy().tolist() == [
        [CHROM, s * size, e * size] for s, e in spans
    ]


@pytest.mark.parametrize("name", IN_BINS)
def test_bin_numbers_are_refused_without_their_size(tmp_path, name):
    path = save(tmp_path / "chr7.txt", text(IN_BINS[name](SPANS, BIN)))
    with pytest.raises(InputError, match=r"bin numbers, not base pairs; .* -r"):
        load_calls(path)
    assert load_calls(f"{path}::50kb").boundaries_on[CHROM].tolist() == [edge * BIN for edge in EDGES[1:]]


def test_a_file_is_taken_at_its_word_when_its_format_is_given(tmp_path):
    path = save(tmp_path / "x.txt", text([(CHROM, 1, 30), (CHROM, 31, 90)]))
    assert load_calls(f"{path}::bed::domains").domains.start.tolist() == [1, 31]


def test_a_row_of_totals_is_no_chromosome(tmp_path):
    rows = [(CHROM, s * BIN, e * BIN, "name") for s, e in SPANS]
    with pytest.raises(InputError, match="line 6: this is a row of totals"):
        load_calls(save(tmp_path / "x.bed", text([*rows, ("Total", 156 * BIN, 207 * BIN, "")])))


@pytest.mark.parametrize("name", ["topdom", "topdom, no header", "topdom, BED"])
def test_a_misspelt_tag_of_topdom_is_named(tmp_path, name):
    content = text(WRITERS[name](SPANS, BIN)).replace("domain", "domian", 1)
    with pytest.raises(InputError, match="tags chr7:450000-1050000 as 'domian'"):
        load_calls(save(tmp_path / "x.txt", content))


def test_other_names_beside_domain_are_just_names(tmp_path):
    rows = [(CHROM, s * BIN, e * BIN, "domain" if s > 9 else "subdomain") for s, e in SPANS]
    assert len(load_calls(save(tmp_path / "x.bed", text(rows))).domains) == len(SPANS)


@pytest.mark.parametrize(("written", "name"), [("7.0", "7"), ("2.100000e+01", "21"), ("7.1", "7.1"), ("1.5e+00",) * 2])
def test_a_chromosome_that_was_a_float_has_its_name_again(tmp_path, written, name):
    path = save(tmp_path / "x.bed", text([(written, s * BIN, e * BIN) for s, e in SPANS]))
    assert set(load_calls(path).domains.chrom) == {name}


def test_the_commands_take_them(tmp_path):
    truth = save(tmp_path / "truth.bed", text([(CHROM, s * BIN, e * BIN) for s, e in SPANS]))
    path, placing = save(tmp_path / "x.tad", text(IN_BINS["ontad"](SPANS, BIN))), ("-r", BIN, "--chrom", CHROM)
    assert (
        "does not state its chromosome"
        in tadloom_command("evaluate", path, "--against", truth, "-r", BIN, "-o", tmp_path / "e").stderr
    )
    assert tadloom_command("evaluate", truth, "--against", path, *placing, "-o", tmp_path / "e").exit_code == 0
    result = tadloom.load(tmp_path / "e")
    assert result.agreement.domain_f1.tolist() == [1, 1]
    assert [entry["format"] for entry in result.run["inputs"]] == ["bed", "ontad"]
    unused = tadloom_command("evaluate", truth, "--against", truth, *placing, "-o", tmp_path / "f")
    assert unused.exit_code == 2 and "--chrom" in unused.stderr
    maps = [write_cool(tmp_path / f"{seed}.cool", {CHROM: counts(seed), "chr8": counts()}) for seed in (0, 1)]
    placing = ("-r", BIN, "--region", CHROM)
    assert tadloom_command("compare", *maps, "--domains", path, *placing, "-o", tmp_path / "c").exit_code == 0
    assert tadloom.load(tmp_path / "c").changes.position.tolist() == [edge * BIN for edge in EDGES[1:]]


def test_boundaries_of_cooltools_and_hicexplorer(tmp_path):
    header = ("chrom", "start", "end", "log2_insulation_score_500000", "is_boundary_500000", "is_boundary_900000")
    rows = [(CHROM, i * BIN, (i + 1) * BIN, "nan", i in EDGES[1:], i == 30) for i in range(60)]
    one = load_calls(save(tmp_path / "one.tsv", text(row[:-1] for row in (header, *rows))))
    assert one.domains.empty and one.boundaries.start.tolist() == [edge * BIN for edge in EDGES[1:-1]]
    with pytest.raises(InputError, match="windows 500000, 900000; choose one"):
        load_calls(save(tmp_path / "two.tsv", text([header, *rows])))
    assert load_calls(f"{tmp_path}/two.tsv::900kb").boundaries.start.tolist() == [30 * BIN]
    with pytest.raises(InputError, match="track with a row for every bin"):
        load_calls(save(tmp_path / "none.tsv", text(row[:-2] for row in (header, *rows))))
    with pytest.raises(InputError, match="like a track"):
        load_calls(save(tmp_path / "x.bedGraph", text((*row[:3], 0.5) for row in rows)))
    rows = [
        (CHROM, "HiCExplorer", "boundary", e * BIN - 25_000, e * BIN + 25_000, -0.3, ".", ".", f"ID=B{e}")
        for e in EDGES[1:]
    ]
    assert load_calls(save(tmp_path / "b.gff", text(rows))).boundaries.position.tolist() == [e * BIN for e in EDGES[1:]]


@pytest.mark.parametrize(
    ("length", "step", "holds"),
    [(10_000, 10_000, "domains"), (6000, 8000, "domains"), (10_000, 300_000, "boundaries"), (1, 40_000, "boundaries")],
)
def test_small_domains_are_not_boundaries(tmp_path, length, step, holds):
    path = save(tmp_path / "x.bed", text([(CHROM, k * step, k * step + length) for k in range(1, 30)]))
    assert load_calls(path).domains.empty == (holds == "boundaries")
    told = tadloom.evaluate(path, against=path, intervals="domains").agreement
    assert told.domain_f1.tolist() == [1, 1]


@pytest.mark.parametrize(
    "rows",
    [
        [(CHROM, 395_000, 405_000, CHROM, 795_000, 805_000), (CHROM, 395_000, 405_000, CHROM, 835_000, 845_000)],
        [
            ("header", "start", "end"),
            *((f"b|hg19|{CHROM}:{s}-{s + 2000}", s, s + 2000) for s in (399_001, 799_001, 839_001)),
        ],
        [("coordinates", "TADscore"), *((f"{CHROM}-{at}", 0.9) for at in (400_000, 800_000, 840_000))],
        [(CHROM, at - 20_000, at + 20_000, 7) for at in (400_000, 800_000, 840_000)],
    ],
    ids=["loops", "cworld", "RobusTAD", "pooled"],
)
def test_lists_of_boundaries(tmp_path, rows):
    calls = load_calls(save(tmp_path / "x.txt", text(rows)))
    assert calls.domains.empty and calls.boundaries_on[CHROM].tolist() == [400_000, 800_000, 840_000]


def test_intervals_leaves_a_file_of_the_other_kind_alone(tmp_path):
    domains = save(tmp_path / "d.bed", text([(CHROM, s * BIN, e * BIN) for s, e in SPANS]))
    edges = save(tmp_path / "b.bed", text([(CHROM, e * BIN - 500, e * BIN + 500) for e in EDGES[1:]]))
    for ours, theirs, intervals in ((domains, edges, "domains"), (edges, domains, "boundaries")):
        assert tadloom.evaluate(ours, against=theirs, intervals=intervals).agreement.boundary_f1.tolist() == [1, 1]
