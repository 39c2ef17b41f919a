"""The report, used in Chromium and in Firefox."""

import base64
import io
import shutil
import subprocess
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
from tadloom.reporting import report

GENES = pd.DataFrame(
    [("10", 6_000_000, 6_200_000, "Sox2", "+"), ("10", 6_100_000, 6_400_000, "Sox2", "+"), ("1", 9, 900, "<b>", "-")],
    columns=["chrom", "start", "end", "name", "strand"],
)
PEAKS = {"CTCF": pd.DataFrame({"chrom": ["chr1", "chr10"], "start": 6_000_000, "end": 6_000_300})}
QUIET = ["unchanged", "untested"]


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request, tmp_path_factory):
    page = launch(request.param, tmp_path_factory.mktemp("downloads"))
    yield page
    page.driver.quit()


@pytest.fixture
def page(browser):
    yield browser
    browser.check()


@pytest.fixture(scope="module")
def reports(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    decay = np.round(1000 / (1 + abs(np.subtract.outer(np.arange(150), np.arange(150)))))
    empty = tadloom.compare(decay, 2 * decay, resolution=25_000, chrom="chr1", nproc=1)
    evaluation = tadloom.evaluate(study.results["call"], against=study.truth, map=study.maps[0], nproc=1)
    with patch.object(report, "_CAPTIONS", {}):
        paths = {
            name: tadloom.report(
                result,
                folder / f"{name}.html",
                nproc=1,
                **{"genes": GENES, "peaks": PEAKS} if name == "compare" else {},
            )
            for name, result in (study.results | {"empty": empty, "evaluation": evaluation}).items()
        }
    return SimpleNamespace(**paths)


def number(text):
    return float(text.replace(",", ""))


def red_pixels(page):
    pixels = page.pixels()
    return ((pixels[..., 0] > 200) & (pixels[..., 2] < 150)).sum()


def test_every_kind_of_result_opens(study, reports, page):
    for path in (reports.call, reports.tadcompare, reports.consensus):
        assert red_pixels(page.open(path)) > 30_000
    assert page.open(reports.empty).count == 0  # Its maps were arrays, so it has none.
    assert red_pixels(page) == 0
    assert "No boundary was found" in page.text("#summary")
    assert page.open(reports.evaluation).rows().tolerance.tolist() == ["0", "25,000"]
    assert page.run("return [...document.images].map((image) => image.naturalWidth > 300)") == [True]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Results with many tables, each by the path of its report."""
    results = map(tadloom.load, Path(__file__).parents[1].glob("released/*/results/*"))
    chosen = [result for result in results if result.kind in ("enrich motifs", "genes hierarchy")]
    return {tadloom.report(result, tmp_path_factory.mktemp("released") / "page.html"): result for result in chosen}


def test_results_of_the_release_open(released, page):
    assert len(released) == 2
    for path, result in released.items():
        page.open(path)
        for tab, table in zip(page.texts("#tabs button"), result.tables.values(), strict=True):
            page.click("#tabs button", tab)
            assert page.count == len(table)


def test_names_stay_text_and_terms_are_explained(study, reports, page):
    page.open(reports.compare)
    assert page.text("h1") == "Changes from {} to {}".format(*study.conditions)
    assert page.driver.title.startswith("Changes from")
    assert page.rows().loc[0, ["reference", "condition"]].tolist() == study.conditions
    assert {*study.conditions, "not measured"} <= {text[1:] for text in page.texts("#legend span")}
    assert page.texts("img") == []
    assert page.texts("#table th button:not([data-about]), #legend span:not([data-about])") == []
    page.click("#table th button", "qvalue")
    assert "false discovery rate" in page.text("#tip:not([hidden])")
    assert page.search(study.conditions[0]) == len(study.results["compare"].changes)


def test_searches(study, reports, page):
    page.open(reports.compare)
    rows = study.results["compare"].changes
    searches = {
        "SPLIT": rows.change == "split",
        "changed": ~rows.change.isin(QUIET),
        "change!=unchanged": rows.change != "unchanged",
        "type = split, merge": rows.change.isin(["split", "merge"]),
        "chr1": rows.chrom == "chr1",
        "chr10:2-9Mb": (rows.chrom == "chr10") & rows.position.between(2e6, 9e6),
        "qvalue < 0.01 chr10": (rows.qvalue < 0.01) & (rows.chrom == "chr10"),
        "changed chr1:1 - 12 Mb": ~rows.change.isin(QUIET) & (rows.chrom == "chr1") & rows.position.between(1e6, 12e6),
        "q<0.01": rows.qvalue < 0.01,
        "qvalue<0,01": rows.qvalue < 0.01,
        "|log2_change|≥0.5 position<6 Mb": (rows.log2_change.abs() >= 0.5) & (rows.position < 6e6),
        "sox2": (rows.chrom == "chr10") & rows.position.between(5_875_000, 6_525_000),
    }
    for words, found in searches.items():
        assert 0 < page.search(words) == found.sum() < len(rows), words
    refusals = {
        "chr100": "No row is on chr100",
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
    page.click("#tabs button", "Changes")
    page.pick("#contrast", "b vs a")
    assert page.count == (result.changes.condition == "b").sum()
    assert len(page.panels()) == 2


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
    for text, words in {"chr99": "covers chr1, chr10", "Sox": "Try Sox2", "chr1:5-x": "is no region"}.items():
        page.go(text)
        assert words in page.text("#status")


def test_the_wheel_zooms_about_the_pointer_and_a_drag_moves(reports, page):
    page.open(reports.call, "#region=chr1:4-8Mb")
    x = page.x(5_000_000)
    page.wheel(x, 100, -200)
    _, start, end = page.view
    assert end - start < 3_500_000
    assert page.x(5_000_000) == pytest.approx(x, abs=2)
    page.point(x, 100, drag=150)
    assert page.x(5_000_000) == pytest.approx(x + 150, abs=3)
    assert page.texts("#table tr[aria-selected=true]") == []


def test_pointing_tells_and_clicking_chooses(study, reports, page):
    domains = study.results["call"].domains
    inner = domains[~domains.id.isin(domains.parent) & ~domains.overlaps & domains.start.between(4e6, 8e6)]
    domain = inner.loc[(inner.end - inner.start).idxmax()]
    page.open(reports.call, f"#region={domain.chrom}:{domain.start - 1_000_000}-{domain.end + 1_000_000}&filter=none")
    ((_, bottom),) = page.panels()
    told = page.point(page.x((domain.start + domain.end) / 2), bottom - 15, click=True)
    assert f"Domain {domain.chrom}:{domain.start:,}-{domain.end:,}" in told
    assert "contacts, balanced" in told
    assert page.chosen_row().id == domain.id
    columns = np.flatnonzero(page.marked()[0].any(axis=0))
    assert columns[[0, -1]] == pytest.approx([page.x(domain.start), page.x(domain.end)], abs=4)
    assert f"Boundary {domain.chrom}:{domain.end:,}" in page.point(page.x(domain.end), bottom + 14, click=True)
    assert number(page.chosen_row().position) == domain.end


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
        return page.view, page.rows().to_dict(), page.chosen_row(), page.text("#status"), page.pixels().tobytes()

    page.open(reports.timecourse)
    page.pick("#contrast", "b2 vs a")
    page.click("#tabs button", "Changes")
    page.pick("select[name=chrom]", "chr10")
    page.search("q<=100% log2_change>-1")
    page.click("#table th button", "position")
    page.click("#table tr:nth-child(2) td")
    page.click("#closer")
    page.click("nav a", "Methods")
    before = seen()
    until(lambda: "region={}:{}-{}&".format(*page.view) in page.driver.current_url)
    page.open(reports.timecourse, "#" + page.driver.current_url.partition("#")[2])
    assert seen() == before
    page.run("location.hash = 'region=chr1:1-3Mb&table=nothing&row=changes:99999&sort=x'")
    until(lambda: page.view == ("chr1", 1_000_000, 3_000_000))


def test_saving(study, reports, page):
    page.open(reports.compare, "#filter=chr10")
    expected = study.results["compare"].changes.query("chrom == 'chr10'").reset_index(drop=True)
    saved = pd.read_csv(io.BytesIO(page.save("#save-tsv")), sep="\t").sort_values("position", ignore_index=True)
    pd.testing.assert_frame_equal(saved, expected, check_dtype=False, rtol=1e-5)
    bed = pd.read_csv(io.BytesIO(page.save("#save-bed")), sep="\t", header=None)
    assert bed[[0, 1, 2, 3]].to_numpy().tolist() == expected[["chrom", "start", "end", "change"]].to_numpy().tolist()
    picture = pixels_of(page.save("#save-picture"))
    assert picture[..., 3].min() == picture[0].min() == 255
    title, legend = picture[:130, :, :3], picture[-130:, :, :3]
    assert (title.max(axis=2) < 80).sum() > 3000
    assert (legend == 0xDC).all(axis=2).sum() > 300  # The grey of what was not measured.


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


def test_printing_gives_the_whole_page(reports, page):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on PATH")
    page.open(reports.compare, "#region=chr1:2-6Mb&filter=chr10")
    count, columns, last = page.count, page.texts("#table th"), page.rows().iloc[:, -1]
    pdf = base64.b64decode(page.driver.print_page())
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    for words in ("chr1:2,000,000-6,000,000", "Filter: chr10", f"Rows 1 to {count} of {count}", *columns, *last):
        assert "".join(words.split()) in "".join(text.split())


def test_a_scaffold_beyond_the_longest_shows_its_calls_without_contacts(page, study, tmp_path):
    with patch.object(report, "_CAPTIONS", {}), patch("tadloom.reporting.viewer.MAX_TILES", 1):
        path = tadloom.report(study.results["call"], tmp_path / "draft.html", nproc=1)
    assert "the contacts of the 1 longest" in path.read_text()
    page.open(path)
    inked = []
    for chrom in ("chr1", "chr10"):
        page.go(f"{chrom}:1-5Mb")
        inked.append((page.pixels()[..., :3] < 250).any(axis=-1).mean())
    assert 0 < min(inked) < max(inked) / 2
