import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom import InputError, Result
from tadloom.biology.groups import make_groups
from tadloom.genome import Region
from tadloom.results.call_set import load_calls
from tadloom.runs.matching import match_intervals
from tadloom.runs.record import Record


def sizes_of(loaded, by=()):
    return {group.name: len(group.edges) for group in make_groups(loaded, by)}


def variant(calls, kind, parameters=None, **tables):
    return load_calls(Result(kind, calls.tables | tables, calls.run | {"parameters": parameters or {}}))


def test_a_bed_of_domains_gives_the_boundaries_levels_and_bins_of_the_result(calls, save):
    loaded = load_calls(save("domains.bed", calls.domains[["chrom", "start", "end"]].sample(frac=1, random_state=0)))
    columns = ["chrom", "position", "boundary_level"]
    found = loaded.boundaries[columns].sort_values(columns, ignore_index=True)
    pd.testing.assert_frame_equal(found, calls.boundaries[columns])
    assert loaded.domains.sort_values(["chrom", "start", "level"]).level.tolist() == calls.domains.level.tolist()
    assert loaded.resolution == 10_000


def test_a_bed_of_boundaries_is_told_from_one_of_domains(calls, save):
    wide = calls.boundaries.assign(start=calls.boundaries.position - 25_000, end=calls.boundaries.position + 25_000)
    path = save("boundaries.bed", wide[["chrom", "start", "end"]])
    loaded = load_calls(path)
    assert loaded.domains.empty
    assert loaded.boundaries.position.tolist() == calls.boundaries.position.tolist()
    assert len(load_calls(path, "domains").domains) == len(wide)


def test_the_background_of_a_bed_leaves_out_a_long_gap(calls):
    edges = load_calls(calls.domains).edges.query("chrom == 'chr1'").position
    assert not edges.between(13_600_000, 14_400_000).any()
    assert edges.between(2_000_000, 10_000_000).sum() == 801


def test_boundaries_off_any_grid_keep_their_positions(scattered):
    points = scattered(60, width=2)
    loaded = load_calls(points)
    assert len(loaded.edges.merge(loaded.boundaries)) == 60
    assert loaded.boundaries.position.tolist() == (points.start + 1).tolist()


def test_inputs_without_boundaries_are_refused(calls, save):
    with pytest.raises(InputError, match="has no intervals"):
        load_calls(save("empty.bed", ""))
    with pytest.raises(InputError, match="which has no boundaries"):
        load_calls(Result("genes depth", {}, {}))
    with pytest.raises(InputError, match="--intervals applies to a BED"):
        load_calls(calls, "domains")


def test_groups_start_with_all_and_follow_the_levels(calls):
    sizes = sizes_of(load_calls(calls))
    assert next(iter(sizes)) == "all"
    assert sizes["level 2"] == (calls.boundaries.boundary_level == 2).sum()
    assert sizes["level 1"] + sizes["level 2"] == sizes["all"] == len(calls.boundaries)
    with pytest.raises(InputError, match="does not tell the pattern"):
        make_groups(load_calls(calls), ["pattern"])


def test_changes_are_grouped_for_each_contrast(calls):
    kinds = np.resize(["unchanged", "split", "merge", "untested"], 40)
    rows = calls.boundaries.head(40)
    changes = pd.concat([rows.assign(condition="ko", change=kinds), rows.assign(condition="kd", change="unchanged")])
    assert sizes_of(variant(calls, "compare", changes=changes), ["change"]) == {
        "all": len(calls.boundaries),
        "unchanged (ko)": 10,
        "changed (ko)": 20,
        "split (ko)": 10,
        "merge (ko)": 10,
        "unchanged (kd)": 40,
    }


def test_a_union_is_split_by_consensus_and_all_edges_by_score(calls):
    boundaries = calls.boundaries.head(30).assign(support=1 / 3, score=np.repeat([1.0, 3.0, 5.0], 10))
    scores = calls.scores.drop(columns="score").merge(boundaries, how="left").fillna({"score": 0})
    parameters = {"method": "tadcompare", "union": True, "boundary_cutoff": 3}
    sizes = sizes_of(variant(calls, "consensus", parameters, boundaries=boundaries, scores=scores))
    assert (sizes["consensus"], sizes["union only"]) == (20, 10)
    assert (sizes["score under 2"], sizes["score 2 to 4"], sizes["score 4 or more"]) == (len(scores) - 20, 10, 10)


def test_a_matching_annotation_is_respelled_without_a_warning(calls, scattered):
    loaded, peaks = load_calls(calls), scattered(2000)
    matched = match_intervals(
        peaks.assign(chrom=peaks.chrom.str.removeprefix("chr")), loaded, "peaks", record := Record()
    )
    assert matched.chrom.tolist() == peaks.chrom.tolist()
    assert record.warnings == []
    assert record.facts["annotations"] == [{"name": "peaks", "match_rate": 1.0}]


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("peaks", lambda peaks: peaks[peaks.chrom != "chr2"], r"reaches only 6\d% of the boundaries"),
        ("peaks", lambda peaks: peaks.assign(start=peaks.start + 500_000), "beyond the end of their chromosome"),
        (
            "peaks",
            lambda peaks: peaks.assign(start=(peaks.start + 5_000_000) % 30_000_000).query("chrom == 'chr1'"),
            "centromeres",
        ),
    ],
)
def test_signs_of_another_assembly_are_reported(calls, scattered, name, change, words):
    loaded = load_calls(calls)
    match_intervals(
        change(scattered(2000)).assign(end=lambda peaks: peaks.start + 300), loaded, name, record := Record()
    )
    assert pd.Series(record.warnings).str.contains(words).any()


def test_another_known_name_or_rows_beyond_a_stated_length_are_refused(calls, scattered):
    assert len(match_intervals(scattered(50), load_calls(calls), "peaks.hg38-to-hg19", Record())) == 50
    with pytest.raises(InputError, match=r"named as hg38, but .* is on hg19"):
        match_intervals(scattered(50), load_calls(calls), "peaks.GRCh38", Record())
    shorter = tadloom.Result("call", calls.tables, calls.run | {"chromsizes": {"chr1": 28_765_432}})
    with pytest.raises(InputError, match="beyond the end of their chromosome"):
        match_intervals(scattered(500), load_calls(shorter), "peaks", Record())


def test_another_naming_scheme_is_an_error(calls, scattered):
    with pytest.raises(InputError, match=r"match rate 0%.*NC_000001"):
        match_intervals(scattered(10).assign(chrom="NC_000001.10"), load_calls(calls), "peaks", Record())


def test_a_result_keeps_its_own_boundaries_and_columns_through_every_view(calls):
    lone = pd.DataFrame({"chrom": ["chr2"], "position": 50_000, "boundary_level": 0})
    boundaries = pd.concat([calls.boundaries, lone]).assign(strength=0.7)
    whole = variant(calls, "call", boundaries=boundaries, domains=calls.domains.assign(strength=0.2))
    window = [Region("chr2", 0, 3_000_000)]
    for view in (whole.inside(window), whole.touching(window), whole.respelled({"chr2": "2"})):
        assert view.boundaries.iloc[0][["position", "boundary_level", "strength"]].tolist() == [50_000, 0, 0.7]
        assert set(view.domains.strength) == {0.2}
    assert whole.inside(window).domains.end.max() <= 3_000_000 < whole.touching(window).domains.end.max()
    assert len(whole.boundaries) == len(boundaries)


def test_boundaries_that_end_no_domain_are_a_level_of_their_own(calls, scattered):
    levels = calls.boundaries.boundary_level.mask(calls.boundaries.index % 4 == 0, 0)
    result = tadloom.Result(
        "call", calls.tables | {"boundaries": calls.boundaries.assign(boundary_level=levels)}, calls.run
    )
    found = tadloom.enrich_peaks(result, peaks=scattered(500), by=["level", "tier"], permutations=10)
    sizes = dict(zip(found.enrichment.group, found.enrichment.boundaries, strict=True))
    assert found.contrasts[["group", "reference", "boundaries", "boundaries_reference"]].to_numpy().tolist() == [
        [name, "level 1", sizes[name], sizes["level 1"]] for name in ("level 0", "level 2")
    ]
    assert (sizes["level 0"], sizes["low level"]) == ((levels == 0).sum(), len(levels))
