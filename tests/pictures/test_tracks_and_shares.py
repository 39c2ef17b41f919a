import pandas as pd
import pytest

import tadloom


def test_variants_are_named_in_a_track_and_their_breakpoints_drawn_on_the_map(study):
    rows = [
        ("1", 1_500_000, 1_500_001, "1", 2_500_000, 2_500_001, "$cut", "DEL"),
        ("10", 5, 6, "1", 3_000_000, 3_000_001, "swap", "TRA"),
        ("10", 1_200_000, 1_200_001, "10", 2_000_000, 2_000_001, "elsewhere", "INV"),
    ]
    variants = pd.DataFrame(rows, columns=["chrom1", "start1", "end1", "chrom2", "start2", "end2", "name", "type"])
    axes = tadloom.plot(study.results["call"], region="chr1:1Mb-4Mb", variants=variants).axes
    track = next(ax for ax in axes if ax.get_ylabel() == "Variants")
    assert [text.get_text() for text in track.texts] == [r"\$cut (DEL)", "swap (TRA)"]
    dashed = [each for each in axes[0].collections if each.get_linestyle()[0][1]]
    assert sorted(line[0, 0] for each in dashed for line in each.get_segments()) == [1_500_000, 2_500_000, 3_000_000]


def test_shares_of_change_types_over_several_comparisons(study, run, tmp_path):
    chosen = {name: study.results[name] for name in ("compare", "tadcompare")}
    ax = tadloom.plot(chosen, kind="shares").axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == list(chosen)
    for bars in ax.containers:
        for bar, result in zip(bars, chosen.values(), strict=True):
            tested = result.changes.change[result.changes.change != "untested"]
            assert bar.get_width() == pytest.approx((tested == bars.get_label()).mean())
    folders, output = [study.folders["compare"], study.folders["timecourse"]], ("-o", tmp_path / "a.svg")
    assert "only --kind shares" in run("plot", *folders, *output, status=2)
    assert "has no changes" in run("plot", *folders, study.folders["call"], "--kind", "shares", *output, status=2)
    run("plot", *folders, "--kind", "shares", *output)


def test_directionality_is_a_calls_own_or_is_measured_at_one_depth(study):
    def curves(name):
        axes = tadloom.plot(study.results[name], region="chr1:3Mb-8Mb", directionality=True).axes
        lines = next(ax for ax in axes if ax.get_ylabel() == "Directionality").lines[:-1]
        return [pd.Series(dict(line.get_xydata())).dropna() for line in lines]

    (stored,), (deep, shallow) = curves("call"), curves("compare")
    scores = study.results["call"].scores.query("chrom == 'chr1'").set_index("position").directionality
    assert stored.tolist() == scores[stored.index.astype(int)].tolist()
    assert deep.corr(stored) > 0.98
    assert deep.std() < stored.std() / 2
    assert deep.std() == pytest.approx(shallow.std(), rel=0.3)
