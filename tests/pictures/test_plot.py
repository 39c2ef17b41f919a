import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import cooler
import matplotlib as mpl
import numpy as np
import pandas as pd
import pybigtools
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend

import tadloom
from tadloom.drawing import short_labels
from tadloom.genome import Region
from tadloom.intervals import PAIR
from tadloom.io.maps.opener import open_map
from tadloom.plots.tracks import pack_domains, pack_genes
from tadloom.signal.contacts import log_ratio, read_window
from tadloom.simulation.chromosome import draw_chromosome
from tadloom.simulation.simulate import write_cool

WINDOW = "chr1:1Mb-4Mb"


def colour_at(ax, x, y):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    column, row = ax.transData.transform((x, y))
    return np.asarray(canvas.buffer_rgba())[::-1][int(row), int(column), :3].astype(int)


def test_a_contact_is_drawn_at_its_midpoint_and_distance_on_the_side_of_its_map():
    plain = np.full((120, 120), 50.0)
    looped = plain.copy()
    looped[40, 60] = looped[60, 40] = 0
    result = tadloom.compare(plain, looped, resolution=10_000, chrom="chr1", nproc=1)
    ax = Figure((8, 6)).add_subplot()
    tadloom.plot(result, region="chr1:300kb-700kb", max_distance="300kb", map=[plain, looped], ax=ax)
    assert colour_at(ax, 505_000, -200_000).min() > 250
    for x, y in [(505_000, 200_000), (515_000, -200_000), (495_000, -200_000), (505_000, -220_000)]:
        assert colour_at(ax, x, y).min() < 100


def test_depth_alone_makes_no_difference(study):
    counts = open_map(study.maps[0]).block("chr1", np.arange(300))
    groups = [[open_map(counts * scale, resolution=25_000, chrom="chr1")] for scale in (10, 1)]
    window = Region("chr1", 1_000_000, 3_000_000)
    contacts, shallow = (read_window(each, window, 1_000_000) for each in (groups, groups[1:]))
    for cells in contacts.cells:
        np.testing.assert_allclose(cells, shallow.cells[0], rtol=1e-4)
    assert np.nanmax(np.abs(log_ratio(contacts)[0])) < 1e-3


def test_domains_and_changes_are_drawn_where_the_tables_put_them(study):
    result = study.results["compare"]
    figure = tadloom.plot(result, region="chr1", min_size=0, nproc=1)
    outlines = {
        (line[0, 0], line[2, 0], line[1, 1] > 0) for each in figure.axes[0].collections for line in each.get_segments()
    }
    domains = result.domains[result.domains.chrom == "chr1"]
    assert outlines == set(zip(domains.start, domains.end, domains.condition == study.conditions[0], strict=True))
    splits = result.changes[(result.changes.chrom == "chr1") & (result.changes.change == "split")]
    (marks,) = [line for line in figure.axes[1].lines if line.get_marker() == "^"]
    np.testing.assert_allclose(marks.get_xydata(), splits[["position", "log2_change"]])


def test_both_of_tadcompares_scores_are_drawn(study):
    result = study.results["tadcompare"]
    rows = result.scores[(result.scores.chrom == "chr1") & result.scores.position.between(975_000, 4_025_000)]
    *_, scores, differential = tadloom.plot(result, region=WINDOW).axes
    for line, column in zip(
        [*scores.lines, *differential.lines], ["score_1", "score_2", "differential_score"], strict=True
    ):
        np.testing.assert_allclose(pd.Series(line.get_ydata()).dropna(), rows[column])


def test_counts_are_those_of_the_table(study):
    ax = tadloom.plot(study.results["compare"], kind="counts", region="chr10").axes[0]
    changes = study.results["compare"].changes.query("chrom == 'chr10'").change
    drawn = {label.get_text(): bar.get_width() for label, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)}
    assert drawn == {kind: (changes == kind).sum() for kind in ("strength", "shifted", "split", "merge", "complex")}
    assert sum(drawn.values()) > 0


@pytest.mark.parametrize("kind", ["mirror", "ratio", "volcano"])
def test_names_stay_text(study, tmp_path, kind):
    tadloom.plot(study.results["compare"], kind=kind, output=tmp_path / "x.svg", nproc=1)
    assert study.conditions[1] in "".join(ElementTree.parse(tmp_path / "x.svg").getroot().itertext())


def test_tracks_are_aligned_under_the_map(study, tmp_path):
    (tmp_path / "genes.bed").write_text("1\t1500000\t1700000\tALPHA\t0\t-\n1\t9000000\t9100000\tFAR\t0\t+\n")
    (tmp_path / "ctcf.bed").write_text("chr1\t2000000\t2000200\n")
    pybigtools.open(str(tmp_path / "chip.bw"), "w").write({"1": 12_500_000}, [("1", 2_500_000, 3_000_000, 7.0)])
    files = {"genes": tmp_path / "genes.bed", "peaks": tmp_path / "ctcf.bed", "signal": tmp_path / "chip.bw"}
    figure = tadloom.plot(study.folders["call"], region=WINDOW, **files)
    figure.draw_without_rendering()
    assert len({(*ax.get_xlim(), *ax.get_position().intervalx.round(6)) for ax in figure.axes}) == 1
    *_, peaks, signal, genes = figure.axes
    assert [text.get_text() for text in genes.texts] == ["ALPHA"]
    assert peaks.get_ylabel() == "ctcf"
    values, cuts, _ = signal.patches[0].get_data()
    np.testing.assert_allclose(values, 7 * ((cuts[:-1] >= 2_500_000) & (cuts[1:] <= 3_000_000)))


def test_gene_names_never_collide():
    starts = np.random.default_rng(0).integers(0, 10**6, 200)
    genes = pd.DataFrame({"start": starts, "end": starts + 5000, "symbol": "ABCDEF"})
    packed = pack_genes(genes, Region("chr1", 0, 10**6))
    assert len(packed) == 200 > packed.named.sum() > 20
    assert packed[packed.named].sort_values("middle").groupby("row").middle.diff().min() > 6 * 10**6 / 110


def test_long_names_stay_distinct():
    assert short_labels([f"HCT116-HIC00{i}.chr22.100kb" for i in (1, 2)], 14) == ["HCT116-HIC001", "HCT116-HIC002"]
    assert len(set(short_labels([f"{'x' * 20}{i}{'x' * 20}" for i in (1, 2)], 10))) == 2


@pytest.mark.parametrize(
    "placed", [lambda figure: figure.add_subplot(121), lambda figure: figure.add_axes((0.1, 0.1, 0.4, 0.8))]
)
def test_a_picture_stays_in_the_place_of_the_given_axis(study, placed):
    figure = Figure()
    ax, other = placed(figure), figure.add_subplot(122)
    place = ax.get_position().padded(1e-6)
    assert tadloom.plot(study.results["timecourse"], region=WINDOW, ax=ax) is figure
    panels = [each for each in figure.axes if each is not other]
    assert sum(len(each.images) for each in panels) == 3
    assert all(place.contains(*corner) for each in panels for corner in each.get_position().corners())
    assert ax.get_xlim() == (1e6, 4e6)


@pytest.mark.parametrize(("name", "magic"), [("x.png", b"\x89PNG"), ("x.PDF", b"%PDF"), ("x.svg", b"<?xml")])
def test_formats_and_overwriting(study, run, tmp_path, name, magic):
    arguments = ("plot", study.folders["call"], "--kind", "levels", "-o", tmp_path / name)
    run(*arguments)
    first = (tmp_path / name).read_bytes()
    assert first.startswith(magic)
    assert "--force" in run(*arguments, status=2)
    run(*arguments, "--force")
    assert (tmp_path / name).read_bytes() == first


def test_the_map_of_another_genome_is_refused(study, tmp_path):
    write_cool(tmp_path / "x.cool", [draw_chromosome("chr1", 300, 25_000, rng := np.random.default_rng(0))], 1e4, rng)
    with pytest.raises(tadloom.InputError, match="7,500,000 bp of chr1, not 12,500,000"):
        tadloom.plot(study.results["call"], map=tmp_path / "x.cool")


def test_crossing_domains_of_one_level_get_rows_of_their_own():
    domains = pd.DataFrame({"start": [0, 5, 10, 1], "end": [10, 15, 20, 4], "level": [1, 1, 1, 2]})
    assert pack_domains(domains).row.tolist() == [0, 1, 0, 2]


def test_a_moved_map_and_a_bed_file_need_the_map_option(study, run, tmp_path):
    copy = shutil.copy(study.maps[0], tmp_path / "copy.cool")
    tadloom.call(copy, region="chr1", min_size=0, nproc=1).write(tmp_path / "calls")
    copy.rename(tmp_path / "moved.cool")
    for source in ("calls", "calls/domains.bed"):
        arguments = ("plot", tmp_path / source, "--region", WINDOW, "-o", tmp_path / "x.svg", "--force")
        assert "--map" in run(*arguments, status=2)
        run(*arguments, "--map", tmp_path / "moved.cool", "-r", "50kb")
        assert "chr1 (50 kb bins)" in (tmp_path / "x.svg").read_text()


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("call", ["--kind", "volcano"], "can be drawn as: map,"),
        ("call", ["--kind", "pie"], "no kind of picture"),
        ("call", ["--kind", "sizes", "--genes", "x.bed"], "--genes has no effect"),
        ("call", ["--region", "chr2"], "no chromosome"),
        ("call", ["--region", "chr1:1-100"], "wider region"),
        ("call", ["--max-distance", "1kb"], "--max-distance must be"),
        ("call", ["--cmap", "virids"], "such as viridis"),
        ("call", ["--vmin", 5, "--vmax", 2], "must be below"),
        ("call", ["--vmin", -1], "never negative"),
        ("call", ["--kind", "sizes", "--cmap", "Reds"], "--cmap has no effect"),
        ("call", ["--by", "change"], "--by has no effect"),
        ("call", ["--kind", "boundary-pileup", "--by", "change"], "needs changes.tsv"),
        ("timecourse", ["--kind", "boundary-pileup", "--by", "change"], "--condition a b"),
        ("timecourse", ["--kind", "square"], "one map or two"),
        ("call", ["--loops", "a", "b"], "one for each"),
        ("call", ["--dpi", 0], "--dpi must be"),
        ("timecourse", ["--kind", "ratio"], "--condition"),
        ("compare", ["--condition", "nobody"], "no condition or sample"),
    ],
)
def test_refusals(study, run, tmp_path, kind, arguments, message):
    assert message in run("plot", study.folders[kind], *arguments, "-o", tmp_path / "x.png", status=2)
    assert not list(tmp_path.iterdir())


def test_a_square_has_the_first_map_above_the_diagonal_and_each_map_its_loops():
    plain = np.full((120, 120), 50.0)
    holed = plain.copy()
    holed[40, 60] = holed[60, 40] = 0
    result = tadloom.compare(plain, holed, resolution=10_000, chrom="chr1", nproc=1)
    columns = ["chrom1", "start1", "end1", "chrom2", "start2", "end2"]
    loops = [
        pd.DataFrame([("1", x, x + 10_000, "1", 650_000, 660_000), ("1", 5e5, 5e5, "2", 6e5, 6e5)], columns=columns)
        for x in (350_000, 450_000)
    ]
    options = {"region": "chr1:300-700kb", "map": [plain, holed], "loops": loops}
    ax = tadloom.plot(result, kind="square", **options).axes[0]
    assert colour_at(ax, 405_000, 605_000).min() > 250 > 100 > colour_at(ax, 605_000, 405_000).min()
    assert ax.bbox.width == pytest.approx(ax.bbox.height, rel=0.06)

    def rings(ax):
        return [each.get_offsets().tolist() for each in ax.collections if type(each).__name__ == "PathCollection"]

    assert rings(ax) == [[[655_000, 355_000]], [[455_000, 655_000]]]
    assert rings(tadloom.plot(result, **options).axes[0]) == [[[505_000, 300_000]], [[555_000, -200_000]]]


def test_a_position_is_looked_around(study):
    low, high = tadloom.plot(study.results["call"], region="chr1:6.2Mb").axes[0].get_xlim()
    assert (low + high) / 2 == 6_200_000 < high - 1_000_000


def test_colours_are_the_users(study):
    def image(**options):
        return tadloom.plot(study.results["compare"], region=WINDOW, **options).axes[0].images[0]

    logarithmic, linear = image(cmap="greys", vmin=2, vmax=200), image(cmap="white,red", vmin=0, vmax=200)
    assert (logarithmic.cmap.name, logarithmic.norm(20)) == ("Greys", pytest.approx(0.5))
    assert linear.to_rgba(100)[:3] == pytest.approx((1, 0.5, 0.5), abs=0.01)
    assert image(kind="ratio", vmax=3).get_clim() == (-3, 3)


def test_the_default_colours_leave_the_flys_small_domains_unsaturated(shared):
    path = shared / "data/panel/maps/fly-S2.chr2L.10kb.cool"
    domains = pd.DataFrame({"chrom": "chr2L", "start": [5_000_000, 5_300_000], "end": [5_300_000, 5_520_000]})
    image = tadloom.plot(domains, map=path, region="chr2L:5-6.5Mb").axes[0].images[0]
    shares = [np.ma.median(image.norm(np.diagonal(image.get_array(), d))) for d in (1, 2, 5)]
    assert 0.95 > shares[0] > shares[1] > shares[2] > 0.4


def test_a_bedgraph_is_averaged_over_steps(study, tmp_path):
    lines = ["track type=bedGraph", "1\t2500000\t3000000\t7", "1\t1000000\t1001250\t-4", "1\t3000000\t3500000\tnan"]
    (tmp_path / "chip.bedGraph").write_text("\n".join(lines))
    ax = tadloom.plot(study.results["call"], region=WINDOW, signal=tmp_path / "chip.bedGraph").axes[-1]
    values, cuts, _ = ax.patches[0].get_data()
    assert (ax.get_ylabel(), values[0]) == ("chip", -2)
    np.testing.assert_allclose(values[1:], 7 * ((cuts[1:-1] >= 2_500_000) & (cuts[2:] <= 3_000_000)))
    (tmp_path / "named.bed").write_text("1\t2500000\t3000000\tpeak\n")
    with pytest.raises(tadloom.InputError, match="--peaks"):
        tadloom.plot(study.results["call"], region=WINDOW, signal=tmp_path / "named.bed")


def test_transcripts_are_one_gene_and_distant_namesakes_are_not(study):
    starts, ends = np.array([[1.5, 1.6, 1.55, 3.0], [1.7, 1.9, 1.58, 3.1]]) * 1e6
    genes = pd.DataFrame({"chrom": "chr1", "start": starts.round(), "end": ends.round(), "name": "A", "strand": "+"})
    ax = tadloom.plot(study.results["call"], region=WINDOW, genes=genes).axes[-1]
    assert sorted(text.get_position()[0] for text in ax.texts) == [1_700_000, 3_050_000]


def test_no_more_peaks_are_drawn_than_can_be_seen(study, tmp_path):
    rng = np.random.default_rng(0)
    starts = np.append(rng.integers(1_000_000, 3_000_000, 300_000), 3_500_000)
    strands = np.append(rng.choice(["+", "-", "."], 300_000), ".")
    peaks = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 5, "strand": strands})
    figure = tadloom.plot(study.results["call"], region=WINDOW, peaks=peaks, output=tmp_path / "x.svg", dpi=100)
    assert (tmp_path / "x.svg").stat().st_size < 500_000
    assert colour_at(figure.axes[-1], 3_300_000, 0.5).min() > 200 > colour_at(figure.axes[-1], 2_000_000, 0.5).min()
    assert figure.axes[-1].collections[2].get_paths()[-1].vertices[0, 0] == 3_500_000


def test_trajectories_carry_the_conditions_names(study):
    result = study.results["timecourse"]
    timed = tadloom.Result(result.kind, result.tables, result.run | {"times": [0, 20, 60]})
    ax = tadloom.plot(timed, kind="trajectories").axes[-1]
    assert [(each.get_position()[0], each.get_text()) for each in ax.get_xticklabels()] == [
        (0, "a"),
        (20, "b"),
        (60, "b2"),
    ]


def test_threads_leave_matplotlibs_settings_and_draw_the_same(study, tmp_path):
    def draw(number):
        tadloom.plot(study.results["call"], kind="levels", output=tmp_path / f"{number}.svg")
        return (tmp_path / f"{number}.svg").read_bytes()

    with mpl.rc_context({"font.size": 13}):
        before = dict.copy(mpl.rcParams)
        with ThreadPoolExecutor(4) as pool:
            assert len(set(pool.map(draw, range(8)))) == 1
        assert dict.copy(mpl.rcParams) == before


def test_insulation_is_a_calls_own_or_is_measured(study):
    def curves(result, **options):
        axes = tadloom.plot(result, region=WINDOW, **options).axes
        return [line.get_xydata() for ax in axes if ax.get_ylabel().startswith("Insulation") for line in ax.lines]

    call, comparison = study.results["call"], study.results["compare"]
    rows = call.scores[(call.scores.chrom == "chr1") & call.scores.position.between(975_000, 4_025_000)]
    (stored,) = curves(call)
    np.testing.assert_allclose(stored[np.isin(stored[:, 0], rows.position)], rows[["position", "insulation"]])
    assert curves(call, insulation=False) == curves(comparison) == []
    same_map, _ = curves(comparison, insulation=True)
    assert pd.Series(dict(same_map)).corr(rows.set_index("position").insulation.rename(float)) > 0.98


def outlined(figure):
    return {(line[0, 0], line[2, 0]) for each in figure.axes[0].collections for line in each.get_segments()}


def test_outlines_are_limited_and_parts_are_left_out(study):
    result = study.results["call"]
    domains = result.domains.query("chrom == 'chr1'").eval("length = end - start")
    for options, rule in [
        ({}, "length >= 500_000"),
        ({"max_level": 1}, "level == 1"),
        ({"min_size": "200kb", "max_size": 400_000}, "200_000 <= length <= 400_000"),
    ]:
        kept = domains.query(rule)
        assert 0 < len(kept) < len(domains)
        assert outlined(tadloom.plot(result, region="chr1", **options)) == set(zip(kept.start, kept.end, strict=True))
    parts = ["outlines", "names", "colorbar", "legend", "domains", "boundaries", "scores", "insulation", "loops"]
    (ax,) = tadloom.plot(result, region=WINDOW, hide=parts).axes
    assert ax.images and not (ax.collections or ax.texts or ax.child_axes or ax.get_legend())


def test_bare_maps_are_drawn_around_a_gene_or_a_tuple(study, run, tmp_path):
    genes = pd.DataFrame({"chrom": "1", "start": [6_000_000, 10], "end": [6_100_000, 99], "name": ["Abc", "Other"]})
    figure = tadloom.plot(cooler.Cooler(str(study.maps[0])), region="ABC", genes=genes)
    assert np.mean(figure.axes[0].get_xlim()) == 6_050_000
    assert [text.get_text() for ax in figure.axes for text in ax.texts] == ["a", "Abc"]
    (ax,) = tadloom.plot({"x": study.maps[0], "y": study.maps[1]}, region=("chr10", 10**6, 3 * 10**6)).axes
    assert (ax.get_xlim(), len(ax.images), [text.get_text() for text in ax.texts]) == ((1e6, 3e6), 2, ["x", "y"])
    run("plot", study.maps[0], "--dpi", 40, "-o", tmp_path / "x.png")
    with pytest.raises(tadloom.InputError, match="has no such gene"):
        tadloom.plot(study.maps[0], region="Abd", genes=genes)


@pytest.mark.parametrize("source", ["", "domains.bed"])
def test_a_pileup_takes_several_maps(study, source):
    calls, options = study.folders["call"] / source, {"kind": "boundary-pileup", "region": "chr1", "nproc": 1}
    both, alone = (tadloom.plot(calls, map=maps, **options).axes for maps in (study.maps[:2], study.maps[1]))
    assert [ax.get_title("left") for ax in both] == ["a", "b"]
    np.testing.assert_allclose(both[1].images[0].get_array(), alone[0].images[0].get_array())


@pytest.mark.parametrize(("size", "layout"), [((2.5, 2), None), ((3, 2.5), "constrained"), ((3.5, 7), "tight")])
def test_a_square_in_a_small_axis_is_square_with_its_tracks_aligned_and_its_ticks_apart(study, size, layout):
    figure = Figure(size, layout=layout)
    tadloom.plot(study.results["call"], kind="square", region="chr1:10.25-11.6Mb", ax=(ax := figure.add_subplot()))
    figure.draw_without_rendering()
    assert ax.bbox.width == pytest.approx(ax.bbox.height)
    for each in figure.axes:
        assert each.bbox.intervalx == pytest.approx(ax.bbox.intervalx)
    for labels in (ax.get_yticklabels(), figure.axes[-1].get_xticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert boxes and not any(one.overlaps(other) for one, other in pairwise(boxes))


def test_an_annotated_variant_is_drawn_with_the_contact_that_it_is_predicted_to_make(study):
    calls = study.results["call"]
    at = calls.boundaries.query("chrom == 'chr1'").nlargest(1, "strength").position.item()
    variants = pd.DataFrame([("chr1", at - 300_000, at + 300_000, "DEL")])
    genes = pd.DataFrame({"chrom": ["chr1"], "start": at - 310_000, "end": at - 305_000, "name": "Near"})
    found = tadloom.annotate(calls, variants=variants, genes=genes)
    figure, row = tadloom.plot(found), found.variant_genes.iloc[0]
    corners = figure.axes[0].collections[1].get_paths()[0].vertices
    assert set(corners[:, 0] + corners[:, 1] / 2) == {row.new_start, row.new_end}
    assert corners[:, 1].max() < figure.axes[0].get_ylim()[1]
    assert [text.get_text() for text in figure.axes[-1].texts] == ["Near"]


def test_trajectories_have_the_standard_errors_of_the_table(study):
    result = study.results["timecourse"]
    edge = result.boundaries.iloc[5]
    figure = tadloom.plot(result, kind="trajectories", region=(edge.chrom, edge.position - 1, edge.position + 1))
    rows = result.strengths.query("chrom == @edge.chrom and position == @edge.position")
    bars = np.array(figure.axes[0].containers[0].lines[2][0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars, np.outer(rows.standard_error, [-1, 1]) + rows[["strength"]].to_numpy())


def test_three_samples_are_named_in_their_pca(study):
    assert [text.get_text() for text in tadloom.plot(study.results["compare"], kind="pca").axes[0].texts] == [
        "s1",
        "s2",
        "s3",
    ]


def test_files_of_loops_go_to_the_maps_that_they_name(study, tmp_path):
    for name, start in (("KO", 2_000_000), ("wt", 3_000_000)):
        (tmp_path / f"{name}.loops.bedpe").write_text(f"chr1\t{start}\t{start + 2}\tchr1\t3500000\t3500002\n")
    maps = {"wt": study.maps[0], "ko": study.maps[1]}
    ax = tadloom.plot(maps, region=WINDOW, loops=sorted(tmp_path.iterdir())).axes[0]
    assert [each.get_offsets()[0, 1] for each in ax.collections] == [500_000, -1_500_000]


def test_loops_above_the_picture_are_not_in_its_legend(study):
    result = study.results["call"]
    loop = pd.DataFrame([("chr1", 2e6, 2.025e6, "chr1", 3e6, 3.025e6)], columns=PAIR)
    result = replace(result, tables=result.tables | {"loops": loop})
    for distance, listed in (("1.5Mb", True), ("500kb", False)):
        (legend,) = tadloom.plot(result, region=WINDOW, max_distance=distance).findobj(Legend)
        assert ("loop" in [text.get_text() for text in legend.texts]) == listed


def test_a_map_of_other_counts_is_labelled_so(study):
    ax = tadloom.plot(study.results["call"], region=WINDOW, map=study.maps[1]).axes[0]
    assert ax.texts[0].get_text() == "a (other counts)"


def test_top_draws_the_best_changes_in_order(study):
    changes = study.results["compare"].changes
    figure = tadloom.plot(study.results["compare"], top=4)
    titles = [title.splitlines()[0] for ax in figure.axes if (title := ax.get_title("left"))]
    best = changes.nsmallest(4, "rank").itertuples()
    assert [title.split(" (")[0] for title in titles] == [f"{row.rank}. {row.chrom}:{row.position:,}" for row in best]
    with pytest.raises(tadloom.InputError, match="--top needs a result of compare"):
        tadloom.plot(study.results["call"], top=2)
