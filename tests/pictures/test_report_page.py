"""The report, used in Chromium; and in Firefox too where browsers differ. Each browser starts once."""

import io
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from browser import PROGRAMS, launch, pixels_of, until
from region_spellings import SPELLINGS
from selenium.webdriver.common.keys import Keys

import tadloom
from tadloom.reporting import figures

GENES = pd.DataFrame(
    [
        ("10", 6_000_000, 6_200_000, "Sox2", "+"),
        ("10", 6_100_000, 6_400_000, "Sox2", "+"),
        ("1", 9, 900, "<b>", "-"),
        ("1", 3_000_000, 3_600_000, "FOXP1", "+"),
        ("10", 9_000_000, 9_600_000, "FOXP2", "+"),
        ("7", 1_000_000, 1_100_000, "SHH", "-"),
    ],
    columns=["chrom", "start", "end", "name", "strand"],
)
PEAKS = {"CTCF": pd.DataFrame({"chrom": ["chr1", "chr10"], "start": 6_000_000, "end": 6_000_300})}
QUIET = ["unchanged", "untested"]


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    started = []

    @cache
    def start(name):
        started.append(launch(name, tmp_path_factory.mktemp("downloads")))
        return started[-1]

    yield start
    for each in started:
        each.driver.quit()


@pytest.fixture
def page(browsers, request):
    yield (browser := browsers(getattr(request, "param", "chromium")))
    browser.check()


in_both = pytest.mark.parametrize("page", PROGRAMS, indirect=True)


@pytest.fixture(scope="module")
def reports(study, tmp_path_factory):
    folder, results = tmp_path_factory.mktemp("reports"), dict(study.results)
    decay = np.round(1000 / (1 + abs(np.subtract.outer(np.arange(150), np.arange(150)))))
    results["empty"] = tadloom.compare(decay, 2 * decay, resolution=25_000, chrom="chr1", nproc=1)
    skipped = [{"chrom": "chr7", "reason": "not in s1"}]
    results["compare"] = replace(results["compare"], run=results["compare"].run | {"skipped": skipped})
    annotations = {"compare": {"genes": GENES, "peaks": PEAKS}}
    with patch.object(figures, "KINDS", ()):
        paths = {
            name: tadloom.report(result, folder / f"{name}.html", nproc=1, **annotations.get(name, {}))
            for name, result in results.items()
        }
    return SimpleNamespace(**paths)


def number(text):
    return float(text.replace(",", ""))


def red_pixels(page, canvas="#map"):
    pixels = page.pixels(canvas)
    return ((pixels[..., 0] > 200) & (pixels[..., 2] < 150)).sum()


def test_every_kind_of_result_opens(study, reports, page):
    for path in (reports.call, reports.tadcompare, reports.consensus):
        assert red_pixels(page.open(path)) > 30_000
    assert page.open(reports.empty).count == 0  # Its maps were arrays, so it has none.
    assert red_pixels(page) == 0
    assert "No boundary was found" in page.text("#summary")


@pytest.mark.parametrize("kind", ["enrich-motifs", "annotate", "compare"])
def test_stored_results_open_whole(kind, page, tmp_path, no_summaries):
    result = tadloom.load(Path(__file__).parents[1] / "released/b0c18ff/results" / kind)
    page.open(tadloom.report(result, tmp_path / "page.html", nproc=1))
    for name in result.tables.keys() - {"scores"}:
        page.run(f"location.hash = 'table={name}'")
        until(lambda name=name: f"From {name}.tsv" in page.text("#about"))
        assert page.count == len(result.tables[name])
    assert all(page.run("return [...document.images].map((image) => image.naturalWidth > 300)"))


@in_both
def test_names_stay_text_and_terms_are_explained(study, reports, page):
    page.open(reports.compare, "#table=changes")
    assert page.text("h1") == "Changes from {} to {}".format(*study.conditions)
    assert page.driver.title.startswith("Changes from")
    assert page.rows().loc[0, ["reference", "condition"]].tolist() == study.conditions
    assert {*study.conditions, "not measured"} <= {text[1:] for text in page.texts("#legend span")}
    assert page.texts("img") == []
    assert page.texts("#table th button:not([data-about]), #legend span:not([data-about])") == []
    page.click("#table th button", "qvalue")
    assert "false discovery rate" in page.text("#tip:not([hidden])")
    assert page.search(study.conditions[0]) == len(study.results["compare"].changes)


@in_both
def test_searches(study, reports, page):
    page.open(reports.compare)
    rows = study.results["compare"].changes
    changed = ~rows.change.isin(QUIET)
    at_foxp = (rows.chrom == "chr1") & rows.position.between(2_875_000, 3_725_000)
    at_foxp |= (rows.chrom == "chr10") & rows.position.between(8_875_000, 9_725_000)
    searches = {
        "stronger": changed & (rows.log2_change > 0),
        "weaker": changed & (rows.log2_change < 0),
        "gained": changed & (rows.log2_change > 0) & (rows.change != "strength"),
        "FOXP*": at_foxp,
        "Chromosome 10: 2,000,000-9,000,000": (rows.chrom == "chr10") & rows.position.between(2e6, 9e6),
        "SPLIT": rows.change == "split",
        "changed": changed,
        "change!=unchanged": rows.change != "unchanged",
        "type = split, merge": rows.change.isin(["split", "merge"]),
        "chr1": rows.chrom == "chr1",
        "chr10:2-9Mb": (rows.chrom == "chr10") & rows.position.between(2e6, 9e6),
        "qvalue < 0.01 chr10": (rows.qvalue < 0.01) & (rows.chrom == "chr10"),
        "changed chr1:1 - 12 Mb": changed & (rows.chrom == "chr1") & rows.position.between(1e6, 12e6),
        "q<0.01": rows.qvalue < 0.01,
        "qvalue<0,01": rows.qvalue < 0.01,
        "|log2_change|≥0.5 position<6 Mb": (rows.log2_change.abs() >= 0.5) & (rows.position < 6e6),
        "sox2": (rows.chrom == "chr10") & rows.position.between(5_875_000, 6_525_000),
    }
    for words, found in searches.items():
        assert 0 < page.search(words) == found.sum() < len(rows), words
    refusals = {
        "chr100": "chr100 was not analysed",
        "chr7": "chr7 was skipped: not in s1",
        "SHH": "SHH lies on 7, which was skipped: not in s1",
        "spl": "try split",
        "height>1": "no column “height”",
        "qvalue<low": "holds numbers",
        "change<2": "holds words",
        "change=splat": "Its values include",
        "qvalue<": "Add a value",
    }
    for words, advice in refusals.items():
        assert page.search(words) == 0
        assert advice in page.text("#advice")


def test_a_region_finds_the_same_rows_with_and_without_commas(study, reports, page):
    domains = study.results["call"].domains
    chrom, start, end = domains[domains.level == 2].iloc[0][["chrom", "start", "end"]]
    expected = ((domains.chrom == chrom) & (domains.start < end) & (domains.end > start)).sum()
    page.open(reports.call, "#table=domains")
    assert page.search(f"{chrom}:{start}-{end}") == page.search(f"{chrom}:{start:,}-{end:,}") == expected > 1
    assert page.search(f"id={chrom}:{start:,}-{end:,}") == 1


def test_a_q_value_is_never_shown_as_zero(study, reports, page):
    assert (study.results["call"].boundaries.qvalue == 0).any()
    page.open(reports.call, "#table=boundaries&sort=qvalue")
    assert page.rows().qvalue[0] == "<1e-300"


def test_choices_sorting_paging_and_tabs(study, reports, page):
    page.open(reports.compare)
    result = study.results["compare"]
    for expected in (result.changes.log2_change.nsmallest(10), result.changes.log2_change.nlargest(10)):
        page.click("#table th button", "log2_change")
        assert page.rows().log2_change.map(number).tolist() == pytest.approx(expected.tolist(), rel=0.01)
    page.click("#next")
    assert page.text("#count") == f"11 to 20 of {len(result.changes)}"
    page.pick("select[name=chrom]", "chr10")
    page.pick("select[name=change]", "unchanged")
    count = page.search("position>3Mb")
    assert count == len(result.changes.query("chrom == 'chr10' and change == 'unchanged' and position > 3e6"))
    page.click("#tabs button", "Domains")
    assert page.count == len(result.domains)
    page.click("#tabs button", "Changes")
    assert page.count == count


def test_whole_patterns_match_and_a_contrast_is_chosen(study, reports, page):
    page.open(reports.timecourse)
    result = study.results["timecourse"]
    patterns = result.boundaries.pattern
    assert {"early appearing", "early disappearing"} <= set(patterns)
    assert page.search("early appearing") == (patterns == "early appearing").sum()
    assert page.search("appearing") == patterns.str.endswith(" appearing").sum()
    page.click("#table td")
    assert [each.any() for each in page.marked()] == [False, True, True]

    page.search("")
    page.pick("#contrast", "b vs a")
    own = result.changes[result.changes.condition == "b"]
    assert len(page.panels()) == 2
    saved = pd.read_table(io.BytesIO(page.save("#save-tsv"))).merge(own, on=["chrom", "position"])
    assert len(saved) == page.count
    assert saved.log2_change_x.tolist() == pytest.approx(saved.log2_change_y.tolist(), rel=1e-5, nan_ok=True)
    assert page.search("changed") == (~own.change.isin(QUIET)).sum()
    page.click("#tabs button", "Changes")
    assert page.count == len(own)
    assert all(line.split(b"\t")[3].endswith(b"|b_vs_a") for line in page.save("#save-bed").splitlines())
    assert page.saved == "changes.b_vs_a.filtered.bed"


def test_going_to_places(reports, page):
    page.open(reports.compare)
    page.pick("#chromosome", "chr1")
    assert page.view == ("chr1", 0, 12_500_000)
    for text, span in SPELLINGS.items():
        page.go(text)
        assert page.view == ("chr10", *span), text
    for text, chrom, middle in (("chr1:6,500,000", "chr1", 6_500_000), ("SOX2", "chr10", 6_200_000)):
        page.go(text)
        assert (page.view[0], sum(page.view[1:]) / 2) == (chrom, middle)
    bottom = len(page.pixels())
    assert page.point(page.x(6_300_000), bottom - 100) == "Gene Sox2\nchr10:6,000,000-6,400,000 (+)"
    assert page.point(page.x(6_000_000), bottom - 114) == "CTCF\nchr10:6,000,000-6,000,300"
    for text, words in {
        "chr99": "covers chr1, chr10",
        "Sox": "Try Sox2",
        "SHH": "was skipped",
        "chr1:5-x": "is no region",
    }.items():
        page.go(text)
        assert words in page.text("#status")


@in_both
def test_a_second_gene_replaces_the_first_and_a_misspelt_one_is_told(reports, page):
    page.open(reports.compare, width=1280, height=800)
    page.click("#location")
    page.press("FOXP1", Keys.ENTER, "FOXP2", Keys.ENTER)
    assert page.view[0] == "chr10"
    assert page.view[1] < 9_300_000 < page.view[2]
    page.press("Chromosome 1: 2,000,000-5,000,000 reverse strand.", Keys.ENTER)
    assert page.view == ("chr1", 2_000_000, 5_000_000)
    page.press("FOXXP1", Keys.ENTER)
    assert "no gene “FOXXP1”. Try FOXP1" in page.text("#status")
    assert page.texts("#tip:not([hidden])") == []


@in_both
def test_the_wheel_scrolls_or_with_control_zooms_and_a_drag_moves(reports, page):
    page.open(reports.call, "#region=chr1:4-8Mb", width=1280, height=800)
    x, top = page.x(5_000_000), page.run("return scrollY")
    page.wheel(x, 100, -40)
    until(lambda: page.run("return scrollY") <= top - 39)
    assert page.view == ("chr1", 4_000_000, 8_000_000)
    page.wheel(x, 100, -200, control=True)
    until(lambda: page.view[1] > 4_000_000)
    _, start, end = page.view
    assert end - start < 3_500_000
    assert page.x(5_000_000) == pytest.approx(x, abs=2)
    page.point(x, 100, drag=150)
    assert page.x(5_000_000) == pytest.approx(x + 150, abs=3)
    assert page.texts("#table tr[aria-selected=true]") == []


def test_a_pinch_zooms_about_the_fingers(reports, page):
    page.open(reports.call, "#region=chr1:4-8Mb", width=390, height=800)
    x = page.x(6_000_000)
    page.pinch(x, 50, 30, 90)
    until(lambda: page.view[2] - page.view[1] == pytest.approx(4e6 / 3, rel=0.05))
    assert page.x(6_000_000) == pytest.approx(x, abs=3)
    assert page.run("return visualViewport.scale") == 1


def test_a_click_on_the_map_shows_its_facts_and_leaves_the_table_and_its_filter(study, reports, page):
    domains = study.results["call"].domains
    inner = domains[~domains.id.isin(domains.parent) & ~domains.overlaps & domains.start.between(4e6, 8e6)]
    domain = inner.loc[(inner.end - inner.start).idxmax()]
    address = f"#region={domain.chrom}:{domain.start - 1_000_000}-{domain.end + 1_000_000}&filter=chr10:0-1Mb"
    count = page.open(reports.call, address, width=1280, height=800).count
    ((_, bottom),) = page.panels()
    page.run("scrollTo(0, 0)")
    for _ in range(2):
        told = page.point(page.x((domain.start + domain.end) / 2), bottom - 15, click=True)
    assert f"Domain {domain.chrom}:{domain.start:,}-{domain.end:,}" in told
    assert "contacts, balanced" in told
    assert f"domain {domain.chrom}:{domain.start:,}-{domain.end:,}. qvalue" in page.text("#chosen")
    assert page.in_sight("#chosen")
    assert page.texts("#tabs [aria-pressed=true]") == ["Boundaries"]
    columns = np.flatnonzero(page.marked()[0].any(axis=0))
    assert columns[[0, -1]] == pytest.approx([page.x(domain.start), page.x(domain.end)], abs=4)

    assert f"Boundary {domain.chrom}:{domain.end:,}" in page.point(page.x(domain.end), bottom + 14, click=True)
    assert page.text("#to-row") == "The filter hides its row"
    assert page.count == len(page.save("#save-tsv").splitlines()) - 1 == count
    page.search("")
    page.point(page.x(domain.end), bottom + 14, click=True)
    assert number(page.chosen_row().position) == domain.end
    page.point(page.x((domain.start + domain.end) / 2), bottom - 15, click=True)
    page.click("#to-row")
    assert page.chosen_row().id == domain.id


def test_a_row_is_drawn_as_what_it_is_where_it_holds(study, reports, page):
    def choose(tab, words):
        page.click("#tabs button", tab)
        assert page.search(words)
        page.click("#table td")
        return page.marked()

    page.open(reports.compare)
    whole, parted = choose("Changes", "split")
    x = round(page.x(number(page.chosen_row().position)))
    assert whole.any()
    assert whole[:, x - 1 : x + 1].any(axis=1).mean() < 0.1 < 0.4 < parted[:, x - 1 : x + 1].any(axis=1).mean()
    assert [each.any() for each in choose("Domain changes", "gained")] == [False, True]
    assert [each.any() for each in choose("Domains", f"condition={study.conditions[0]}")] == [True, False]
    assert 0 < choose("Gaps", "")[0].any(axis=1).sum() < 8  # A bar along the diagonal, and no triangle.


def test_the_address_brings_back_what_was_seen(reports, page):
    def seen():
        return page.view, page.rows().to_dict(), page.text("#count"), page.text("#chosen"), page.pixels().tobytes()

    page.open(reports.timecourse)
    page.pick("#contrast", "b2 vs a")
    page.click("#tabs button", "Changes")
    page.pick("select[name=chrom]", "chr10")
    page.search("q<=100% log2_change>-1")
    page.click("#table th button", "position")
    page.click("#table tr:nth-child(2) td")
    page.click("#next")
    page.click("#closer")
    page.click("nav a", "Methods")
    before = seen()
    assert before[2].startswith("11 to ")
    page.open(reports.timecourse, page.address("region={}:{}-{}&".format(*page.view)))
    assert seen() == before
    page.run("location.hash = 'region=chr1:1-3Mb&table=nothing&row=changes:99999&sort=x'")
    until(lambda: page.view == ("chr1", 1_000_000, 3_000_000))


@in_both
def test_saving(study, reports, page):
    page.open(reports.compare, "#filter=chr10")
    expected = study.results["compare"].changes.query("chrom == 'chr10'").reset_index(drop=True)
    saved = pd.read_csv(io.BytesIO(page.save("#save-tsv")), sep="\t").sort_values("position", ignore_index=True)
    saved = saved.astype({"compartment_switch": "boolean"})
    pd.testing.assert_frame_equal(saved, expected, check_dtype=False, rtol=1e-5)
    bed = pd.read_csv(io.BytesIO(page.save("#save-bed")), sep="\t", header=None)
    assert bed[[0, 1, 2, 3]].to_numpy().tolist() == expected[["chrom", "start", "end", "change"]].to_numpy().tolist()
    picture = pixels_of(page.save("#save-picture"))
    assert picture[..., 3].min() == picture[0].min() == 255
    title, legend = picture[:130, :, :3], picture[-130:, :, :3]
    assert (title.max(axis=2) < 80).sum() > 3000
    assert (legend == 0xDC).all(axis=2).sum() > 300  # The grey of what was not measured.


def test_a_saved_picture_names_the_chosen_row_only_if_it_is_in_it(reports, page):
    def caption():
        return pixels_of(page.save("#save-picture"))[:130]

    plain = page.open(reports.call, "#region=chr1:8-12Mb") and caption()
    page.click("#table td")
    page.go("chr1:8-12Mb")
    assert (caption() == plain).all()
    page.search("chr1:9-11Mb")
    page.click("#table td")
    page.go("chr1:8-12Mb")
    assert (caption() != plain).any()


def test_a_link_to_a_section_moves_the_focus(reports, page):
    page.open(reports.call)
    page.run("document.querySelector('nav a[href$=explore]').focus()")
    page.press(Keys.ENTER, Keys.TAB)
    assert page.run("return document.activeElement.id") == "chromosome"


def test_a_comparison_opens_on_its_best_changes(study, reports, page):
    page.open(reports.compare, width=1280, height=800)
    best = page.rows()[:6]
    assert [title.split(", ")[0] for title in page.texts("#gallery b")] == (best.chrom + ":" + best.position).tolist()
    assert not best.change.isin(QUIET).any()
    assert page.in_sight("#gallery canvas")
    assert red_pixels(page, "#gallery canvas") > 20_000
    page.click("#gallery figure:nth-child(2) button")
    assert page.chosen_row().position == best.position[1]
    assert page.view[1] < number(best.position[1]) < page.view[2]
    assert page.in_sight("#map")


def test_a_variant_is_told_found_by_its_gene_and_shown_with_it(study, page, tmp_path):
    boundaries = study.results["call"].boundaries.query("chrom == 'chr1' and 3e6 < position < 9e6")
    edge = int(boundaries.position[boundaries.strength.idxmax()])
    columns = ["chrom", "start", "end", "name"]
    variants = [("chr10", 5_000_100, 5_000_900, "harmless"), ("chr1", edge - 60_000, edge + 60_000, "patient")]
    genes = [("chr1", edge + 70_000, edge + 80_000, "Pax3"), ("chr1", 0, 900, "Far"), ("chr10", 0, 12_000_000, "Long")]
    variants, genes = pd.DataFrame(variants, columns=columns).assign(type="DEL"), pd.DataFrame(genes, columns=columns)
    result = tadloom.annotate(study.results["call"], variants=variants, genes=genes)
    page.open(tadloom.report(result, tmp_path / "page.html", map=study.maps[0], genes=genes, nproc=1))
    assert "patient" in page.text(".answer")
    assert "brings Pax3 into contact" in page.text(".answer")
    assert page.search("pax3") == 1
    page.click("#table td")
    assert page.view[0] == "chr1"
    assert page.view[1] < edge - 60_000 < edge + 80_000 < page.view[2]
    assert page.text(".answer") in page.text("#chosen")
    assert red_pixels(page) > 30_000
    dashed = np.flatnonzero(page.marked()[0][:-10].any(axis=0))
    assert dashed[[0, -1]] == pytest.approx([page.x(edge - 60_000), page.x(edge + 60_000)], abs=2)
    assert page.point(page.x(edge + 75_000), len(page.pixels()) - 100).startswith("Gene Pax3")


def test_a_cohort_shows_one_individuals_map(study, page, tmp_path, no_summaries):
    compared = study.results["compare"]
    samples = [row | {"individual": name} for row, name in zip(compared.run["samples"], "ABC", strict=True)]
    cohort = replace(compared, run=compared.run | {"samples": samples})
    page.open(tadloom.report(cohort, tmp_path / "page.html", nproc=1))
    assert "3 samples from 3 individuals" in page.text("#methods")
    maps = []
    for name in "BC":
        page.pick("#person", name)
        ((top, bottom),) = page.panels()
        maps.append(page.pixels()[top:bottom, :, 2].ravel())
    assert 0.8 < np.corrcoef(maps)[0, 1] < 0.999


def test_the_keyboard_moves_through_rows_and_copies_them(reports, page):
    page.open(reports.compare)
    page.click("#table td")
    page.press(Keys.TAB, Keys.ARROW_DOWN, Keys.ENTER)
    assert page.chosen_row().position == page.rows().position[2]
    position = page.rows().position[2].replace(",", "")
    page.press("c", control=True)
    page.click("#location")
    page.press("v", control=True)
    assert position in page.find("#location").get_property("value").split()
    page.press(Keys.ENTER)
    assert page.view[1] < int(position) < page.view[2]


def test_a_time_course_on_a_phone(reports, page):
    page.open(reports.timecourse, width=390)
    assert page.run("return document.documentElement.scrollWidth") <= 390
    pixels = page.pixels()
    assert len(page.panels()) == 3
    for top, bottom in page.panels():
        assert bottom - top > 45
        assert (pixels[top - 16 : top - 2, page.left :].max(axis=2) < 120).any()  # Its name is above it.
    script = "return [...document.querySelectorAll('#table th')].map((each) => each.getBoundingClientRect().right)"
    for tab, kind in (("Boundaries", "pattern"), ("Changes", "change"), ("Domain changes", "change")):
        page.click("#tabs button", tab)
        rights = dict(zip(page.texts("#table th"), page.run(script), strict=True))
        assert max(rights[kind], rights["qvalue"]) <= 380


@in_both
def test_printing_gives_the_whole_table_with_its_headings_on_every_page(reports, page):
    page.open(reports.compare, "#region=chr1:2-6Mb&filter=q<=1")
    count, columns, last = page.count, page.texts("#table th"), page.rows().iloc[:, -1]
    pages = page.printed()
    for words in ("chr1:2,000,000-6,000,000", "Filter: q<=1", f"Rows 1 to {count} of {count}", *columns, *last):
        assert "".join(words.split()) in "".join(pages)
    of_table = [each for each in pages if len(re.findall(r"chr10?[\d,]+000unchanged", each)) > 2]
    assert len(of_table) > 1
    assert all("chrompositionchangeqvalue" in each for each in of_table)


def test_a_scaffold_beyond_the_longest_shows_its_calls_without_contacts(page, study, tmp_path):
    with patch.object(figures, "KINDS", ()), patch("tadloom.reporting.viewer.MAX_TILES", 1):
        path = tadloom.report(study.results["call"], tmp_path / "draft.html", nproc=1)
    assert "the contacts of the 1 longest" in path.read_text()
    page.open(path)
    inked = []
    for chrom in ("chr1", "chr10"):
        page.go(f"{chrom}:1-5Mb")
        inked.append((page.pixels()[..., :3] < 250).any(axis=-1).mean())
    assert 0 < min(inked) < max(inked) / 2
