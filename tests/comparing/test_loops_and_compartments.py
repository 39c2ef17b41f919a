"""Changes of loops and of compartments, and boundaries that change with a compartment."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.band import to_square
from tadloom.simulation.chromosome import Style, draw_chromosome, sample_band

ANCHORS = ["start1", "start2"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    planted = tadloom.simulate(length="30Mb", loops=3, compartments=0.4, changes=True, contacts=6e7, dispersion=0.03)
    return planted, planted.write(tmp_path_factory.mktemp("study") / "maps")


@pytest.fixture(scope="module")
def result(study):
    return tadloom.compare(samples=study[1] / "samples.tsv", nproc=1)


def test_lost_and_gained_loops_are_found_with_their_sign(study, result):
    heights = study[0].loops.pivot_table("height", ANCHORS, "condition").fillna(0)
    rows = result.loop_changes.join(heights, on=ANCHORS, how="inner")
    found, clear = rows.verdict == "changed", (rows.treated - rows.control).abs() > 2
    assert found[clear].mean() > 0.8 and clear.sum() > 10
    assert (np.sign(rows.log2_change) == np.sign(rows.treated - rows.control))[found & clear].all()
    # A dot is measured against its arms, and those change with a boundary that crosses them.
    altered = study[0].truth.query("change != 'unchanged'").position
    crossed = np.diff(np.searchsorted(altered, np.c_[rows.start1 - 50_000, rows.end2 + 50_000]))[:, 0] > 0
    undisturbed = ~crossed & (rows.treated == rows.control)
    assert undisturbed.sum() > 10 and not found[undisturbed].any()
    assert (result.loop_changes.verdict == "changed").sum() <= 1.1 * found.sum()
    gained = result.loop_changes.query("change == 'gained'")[ANCHORS].merge(result.loops)
    assert set(gained.condition) == {"treated"}


def test_flipped_compartments_are_found(study, result):
    blocks, rows = study[0].compartments, result.compartment_changes
    before, after = (
        pd.merge_asof(rows[["start"]], own, on="start").eigenvector for _, own in blocks.groupby("condition")
    )
    flipped = before * after < 0
    assert (rows.change == "flipped")[flipped].mean() > 0.9 and flipped.sum() > 20
    assert (rows.verdict == "changed")[~flipped].mean() < 0.02
    np.testing.assert_allclose(rows.difference, rows.eigenvector_condition - rows.eigenvector_reference, atol=1e-9)


def test_replicates_show_no_change_and_share_their_loops(study):
    maps = [study[1] / f"control-{number}.cool" for number in (1, 2)]
    null = tadloom.compare(*maps, nproc=1)
    for table in (null.loop_changes, null.compartment_changes):
        assert table.pvalue.count() > 50 and "changed" not in set(table.verdict)
    shared = tadloom.consensus(*maps, nproc=1)
    assert len(shared.loops) > 50 and (shared.loops.samples == "control-1,control-2").all()
    assert len(shared.compartments) > 400 and (shared.domains.kind == "loop").sum() > 40


def test_pictures_show_each_conditions_loops(result):
    figure = tadloom.plot(result, kind="loop-pileup", by="change", nproc=1)
    titles, enrichments = zip(
        *((ax.get_title("left"), float(ax.texts[0].get_text()[:-2])) for ax in figure.axes), strict=True
    )
    gained = next(place for place, title in enumerate(titles) if title.startswith("gained"))
    assert enrichments[gained + len(titles) // 2] > 1.5 * enrichments[gained]
    labels = [
        [text.get_text() for text in tadloom.plot(result, hide=each).axes[-1].get_legend().texts]
        for each in ((), "loops")
    ]
    assert "loop" in labels[0] and "loop" not in labels[1]


def test_a_flipped_compartment_is_no_split_or_merge(arrays):
    rng = np.random.default_rng(1)
    before = draw_chromosome("chr1", 800, 50_000, rng, Style(compartments=0.5, peak=0, strength=0.4))
    blocks = np.cumsum(np.diff(before.compartment, prepend=0) != 0)
    after = replace(before, compartment=np.where(blocks % 5 == 2, -1, 1) * before.compartment)
    maps = (to_square(sample_band(each, 3000, 800, rng).counts, 0, 800) for each in (before, after))
    changes = tadloom.compare(*maps, **arrays).changes.query("verdict == 'changed'")
    assert len(changes) > 10 and (changes.change == "compartment").mean() >= 0.9
    assert changes.compartment_switch[changes.change == "compartment"].all()


def test_real_libraries_do_not_change_and_foxp1_gains_its_loop(real, shared):
    null = tadloom.compare(*(real(f"GM12878-{name}.chr22.50kb") for name in ("primary", "replicate")), nproc=1)
    assert "changed" not in {*null.loop_changes.verdict, *null.compartment_changes.verdict}
    foxp1 = tadloom.compare(*(shared / f"data/studies/foxp1-{name}.cool" for name in ("GM12878", "IMR90")), nproc=1)
    from_the_left = foxp1.loop_changes.query("70_520_000 < start1 < 70_560_000").set_index("start2").change
    assert from_the_left.loc[71_280_000:71_320_000].tolist() == ["gained"]
    assert set(from_the_left.loc[71_560_000:]) == {"unchanged"}
