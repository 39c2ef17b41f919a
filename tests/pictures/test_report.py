"""What the report holds and says. test_report_page.py uses it in browsers."""

import base64
import html
import json
import re
import shlex
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tadloom
from tadloom.reporting import figures, report, tables, viewer
from tadloom.reporting.methods import describe
from tadloom.reporting.summary import findings
from tadloom.reporting.tables import explain

RELEASED = sorted(Path(__file__).parents[1].glob("released/*/results/*/run.json"))


def text_of(path):
    return html.unescape(re.sub("<[^>]*>", "", re.search("<main>(.*)</main>", path.read_text(), re.S)[1]))


def data_of(path, part):
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text())[1])[part]
    return json.loads(zlib.decompress(base64.b64decode(data))) if isinstance(data, str) else data


def mapped(path):
    """For each condition, whether the page holds its contacts."""
    return [bool(cells) for cells in data_of(path, "tiles")["grid"]["tiles"][0]["cells"]]


def test_it_says_what_was_run_and_its_commands_run(study, run, tmp_path, monkeypatch):
    folder = shutil.copytree(study.folders["compare"], tmp_path / "my changes")
    path = tadloom.report(folder, nproc=1)
    summary = study.results["compare"].summary.iloc[0]
    for words in (
        f"{summary.changed} of {summary.tested} boundaries change",
        "Every map is deep enough",
        "false discovery rate of 0.05",
        "doi:10.3389",
        study.maps[2].name,
    ):
        assert words in text_of(path)
    commands = [shlex.split(html.unescape(each)) for each in re.findall('"command">(.*?)<', path.read_text())]
    assert len(commands) == path.read_text().count("<figcaption") >= 7
    monkeypatch.chdir(tmp_path)
    for program, *arguments in (commands[0], commands[-3]):
        assert program == "tadloom"
        run(*arguments, "-p", 1)
        assert Path(arguments[-1]).read_bytes().startswith(b"%PDF")


def everything_in(path):
    """The page with its packed data unpacked."""
    return html.unescape(path.read_text()) + json.dumps([data_of(path, part) for part in ("tables", "genome")])


def test_it_names_files_without_their_folders_and_shows_every_warning(study, tmp_path, monkeypatch, caplog):
    (home := tmp_path / "Ada Lovelace" / "secret").mkdir(parents=True)
    monkeypatch.setattr(figures, "KINDS", ["boundary-pileup"])
    monkeypatch.chdir(home.parent)
    maps = [shutil.copy(each, home) for each in study.maps[:2]]
    study.truth.to_csv("secret/truth.bed", sep="\t", header=False, index=False)
    result = tadloom.compare(*maps, domains="secret/truth.bed", region="chr1:0-5Mb", nproc=1)
    result.run["warnings"].append(f"{home}/sheets/samples.tsv, line 2, and ../secret/x.bed: an A/B switch.")
    result.run["parameters"]["sets"] = ["../Ada Lovelace/secret/calls"]
    folder = result.write(home / "changes")
    pages = [everything_in(tadloom.report(folder, map=maps, nproc=1))]
    pages.append(everything_in(tadloom.report(tadloom.info(maps[0]), home / "info.html")))
    Path(maps[0]).unlink()
    caplog.clear()
    pages.append(everything_in(tadloom.report(folder, nproc=1)))
    for page in pages:
        assert "a.cool" in page
        assert not re.findall(f"Ada |Lovelace|secret|{tmp_path.name}", page)
    assert "tadloom plot changes --kind boundary-pileup --map a.cool b.cool" in pages[0]
    assert "Warning:</b> samples.tsv, line 2, and x.bed: an A/B switch." in pages[0]
    assert pages[2].count("Warning:</b>") == len(result.run["warnings"]) + len(caplog.messages) > 1


def test_the_methods_are_true_to_the_run(study):
    result = tadloom.compare(*study.maps[:2], domains=study.truth, region="chr1:1-9Mb", window=14, nproc=1)
    result.run["assembly"] = "hg38"
    given, own = describe(result)[0], describe(study.results["compare"])[0]
    for words in ("chr1:1,000,000-9,000,000", "assembly hg38", "14 bins (350 kb)", "domains given"):
        assert words in given
    assert "neural network" not in given
    assert "neural network" in own
    assert "on chr1 and chr10 " in own
    stored = [describe(tadloom.load(record.parent))[0] for record in RELEASED if "0.1.0" in record.parts]
    assert any("neural network" in each for each in stored)
    assert not any("variance of contacts that" in each or "jointly" in each for each in stored)
    assert not any("the default " in describe(each)[0] for each in study.results.values())


def unexplained(result):
    missing = [name for name in result.tables if "scores" not in name and not explain("tables", name, result.kind)]
    for name, table in result.tables.items():
        ours = [each for each in table if "scores" not in name and each != "column_5"]  # That one is the input's own.
        missing += [(name, each) for each in ours if not explain("columns", each, name)]
    figures = [name.removesuffix(".png").partition("_by_")[0] for name in result.attachments if name.endswith(".png")]
    missing += [name for name in figures if not explain("figures", name, result.kind)]
    return missing + [name for name in result.run.get("parameters", ()) if not explain("settings", name)]


def test_every_table_column_figure_and_setting_is_explained(study):
    results = [*study.results.values(), *(tadloom.load(record.parent) for record in RELEASED)]
    assert len(results) > 20
    assert {each.kind: found for each in results if each.kind != "simulate" and (found := unexplained(each))} == {}


def test_annotate_and_several_sets_of_calls_are_explained(study):
    place = pd.DataFrame({"chrom": ["chr1"], "start": 300_000, "end": 2_000_000, "name": "v", "type": "DEL"})
    spans, pairs = place.iloc[:, :4], place[["chrom", "start", "end"] * 2].set_axis(range(6), axis=1)
    inputs = {"regions": spans, "pairs": pairs, "variants": place, "genes": spans}
    annotated = tadloom.annotate(study.results["compare"], compartments=spans.assign(name="A"), **inputs)
    assert unexplained(annotated) == []
    assert unexplained(tadloom.evaluate([study.results["call"], study.truth], map=study.maps[0], nproc=1)) == []


def test_variants_among_the_domains_of_a_bed_file_are_drawn_on_the_map_that_is_given(study, tmp_path):
    variant = pd.DataFrame({"chrom": ["chr1"], "start": 300_000, "end": 2_000_000, "type": "DEL"})
    result = tadloom.annotate(study.truth, variants=variant)
    assert mapped(tadloom.report(result, tmp_path / "alone.html")) == []
    assert mapped(path := tadloom.report(result, tmp_path / "mapped.html", map=study.maps[0], nproc=1)) == [True]
    assert "not a diagnosis" in text_of(path)


def test_enrichments_are_told_by_effect_with_the_floor_of_the_permutations():
    table = pd.DataFrame({"annotation": list("abcd"), "group": "all", "fold_change": [1.2, 1.6, 1.83, 9.0]})
    table = table.assign(qvalue=[0.001, 0.001, 0.001, 0.5], pvalue_enrichment=[0.002, 0.001, 0.001, 0.2])
    for each in (table, table.assign(pvalue_is_floor=table.pvalue_enrichment == 0.001)):
        told = list(
            findings(tadloom.Result("enrich peaks", {"enrichment": each}, {"parameters": {"permutations": 999}}))
        )
        assert [sentence.split(":")[0] for sentence in told[:3]] == ["c", "b", "a"]
        assert ["floor" in sentence for sentence in told] == [True, True, False, False, True]


def test_a_summary_names_what_was_skipped_and_explains_its_cautions(study, tmp_path, no_summaries):
    result = study.results["compare"]
    changes = result.changes.assign(caution=np.where(result.changes.change == "split", "coverage step", None))
    run = result.run | {"skipped": [{"chrom": "chr7", "reason": "not in s1"}], "warnings": ["See `caution`."]}
    path = tadloom.report(
        replace(result, tables=result.tables | {"changes": changes}, run=run), tmp_path / "x.html", nproc=1
    )
    summary = text_of(path).partition("Explore\n")[0]
    assert "Skipped chr7: not in s1." in summary
    assert f"“coverage step” for {changes.caution.count()} of the changes. Coverage steps" in summary
    assert "See caution." in summary


def test_the_methods_count_the_boundaries_that_have_no_score(study):
    result = study.results["call"]
    for scores, words in (([0, 0], "at least 0.5, except for the 2 where"), ([0.6, 0.9], "at least 0.5.")):
        boundaries = result.boundaries[:2].assign(score=scores)
        assert words in describe(replace(result, tables={"boundaries": boundaries}))[0]


def test_reports_on_genes_sum_up():
    sums = {
        "genes depth": lambda result: f"{(result.genes.depth > 0).sum()} of {len(result.genes)} genes lie in a domain",
        "genes hierarchy": lambda result: f"genes {(result.genes.thc_class == 'up').sum()} move much deeper",
        "genes coregulation": lambda result: f"{(result.coregulation.qvalue < 0.05).sum()} of ",
    }
    for result in (tadloom.load(record.parent) for record in RELEASED):
        if expected := sums.pop(result.kind, None):
            assert expected(result) in " ".join(findings(result))
    assert not sums


def test_of_many_conditions_some_are_drawn(study, tmp_path, monkeypatch, no_summaries):
    monkeypatch.setattr(viewer, "MAX_MAPS", 2)
    path = tadloom.report(study.results["timecourse"], tmp_path / "x.html", nproc=1)
    assert mapped(path) == [True, False, True]
    assert [track.get("layers") for track in data_of(path, "scene")["tracks"]] == [None, [0, 2]]


def test_a_moved_map_still_gives_a_report(study, run, tmp_path, no_summaries):
    copy = shutil.copy(study.maps[0], tmp_path / "copy.cool")
    folder = tadloom.call(copy, region="chr1", nproc=1).write(tmp_path / "calls")
    copy.rename(tmp_path / "moved.cool")
    assert "--map" in run("report", folder, "-p", 1)
    assert "shows no contacts" in text_of(folder / "report.html")
    assert mapped(folder / "report.html") == []
    run("report", folder, "--map", tmp_path / "moved.cool", "-p", 1)
    assert mapped(folder / "report.html") == [True]


def test_a_page_short_of_room_coarsens_its_maps_and_peaks_and_cuts_its_tables(
    study, tmp_path, monkeypatch, no_summaries
):
    starts = np.sort(np.random.default_rng(0).integers(0, 12_000_000, 20_000))
    peaks = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 100})
    whole = tadloom.report(study.results["compare"], tmp_path / "whole.html", peaks=peaks, nproc=1)
    monkeypatch.setattr(report, "MAX_BYTES", 50_000)
    monkeypatch.setattr(viewer, "MIN_MAP_BYTES", 0)
    monkeypatch.setattr(tables, "ROOM", 12_000)
    monkeypatch.setattr(viewer, "MAX_SITES", 1000)
    small = tadloom.report(study.results["compare"], tmp_path / "small.html", peaks=peaks, nproc=1)
    code = sum(each.stat().st_size for each in Path(report.__file__).with_name("page").iterdir())
    assert small.stat().st_size < 50_000 + code + 15_000 < whole.stat().st_size
    assert "its maps have bins of" in text_of(small)
    assert "are joined" in text_of(small)
    assert any(len(table["rows"]) < table["total"] for table in data_of(small, "tables"))


def test_annotations_of_another_genome_or_for_another_kind_of_result_are_refused(study, tmp_path):
    genes = pd.DataFrame({"chrom": ["2L"], "start": 1, "end": 9, "name": "a"})
    with pytest.raises(tadloom.InputError, match="no chromosome in common"):
        tadloom.report(study.results["call"], tmp_path / "x.html", genes=genes)
    with pytest.raises(tadloom.InputError, match="--genes has no effect"):
        tadloom.report(tadloom.evaluate(study.truth, against=study.truth), tmp_path / "x.html", genes=genes)


def test_another_file_is_not_replaced_unasked(study, run, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    assert "--force" in run("report", study.folders["call"], "-o", tmp_path / "mine.html", status=2)
    assert (tmp_path / "mine.html").read_text() == "mine"
    assert "not a result folder" in run("report", tmp_path, status=2)
