"""The report, as headless Chromium shows it."""

import shutil

import numpy as np
import pytest

import tadloom
from tadloom.reporting import assembly, figures, tables

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
RED_PIXELS = """() => {
  const canvas = document.getElementById("map");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((red, i) => i % 4 === 0 && red > 200 && data[i + 2] < 150 && data[i + 3] === 255).length;
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser):
    """Open a report offline. Afterwards, it must have raised no error and asked for nothing."""
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))

    def open_page(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    page.close()
    assert not problems


@pytest.fixture
def no_summaries(monkeypatch):
    """Drawing the summary figures takes most of a small report's time."""
    monkeypatch.setattr(figures, "_CAPTIONS", {})


@pytest.fixture(scope="module")
def comparison(study):
    return tadloom.report(study.folders["compare"], nproc=1)


def column(page, name):
    place = page.locator("#table th").all_inner_texts().index(name) + 1
    return page.locator(f"#table td:nth-child({place})").all_inner_texts()


def numbers(page, name):
    return [float(text.replace(",", "")) for text in column(page, name)]


def test_markup_in_names_stays_text(study, comparison, show):
    page = show(comparison)
    assert page.inner_text("h1") == "Changes from {} to {}".format(*study.conditions)
    assert page.title().startswith(page.inner_text("h1"))
    assert [column(page, "reference")[0], column(page, "condition")[0]] == study.conditions
    assert study.conditions[0] in page.inner_text("#legend")
    assert page.locator("img").count() == page.locator("figure").count() == 7
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 300)")


def test_it_says_what_was_run(study, comparison, show):
    text = show(comparison).inner_text("main")
    summary = study.results["compare"].summary.iloc[0]
    assert f"{summary.changed} of {summary.tested} tested boundaries change" in text
    for words in (
        "Every map is deep enough",
        "times the contacts",
        "false discovery rate of 0.05",
        "doi:10.3389",
        str(study.maps[2]),
    ):
        assert words in text


def test_sorting_searching_and_paging(study, comparison, show):
    page, changes = show(comparison), study.results["compare"].changes
    for expected in (changes.log2_change.nsmallest(10), changes.log2_change.nlargest(10)):
        page.click("#table th >> text='log2_change'")
        assert numbers(page, "log2_change") == pytest.approx(expected.tolist(), rel=0.01)
    page.click("#next")
    assert page.inner_text("#count") == f"11 to 20 of {len(changes)}"
    searches = {
        "SPLIT": changes.change == "split",
        "chr1": changes.chrom == "chr1",
        "chr10:2Mb-9,000,000": (changes.chrom == "chr10") & changes.position.between(2e6, 9e6),
        "qvalue < 0.01 chr10": (changes.qvalue < 0.01) & (changes.chrom == "chr10"),
    }
    for words, found in searches.items():
        page.fill("#search", words)
        assert page.inner_text("#count").endswith(f" of {found.sum()}"), words
    page.fill("#search", "nothing-like-this")
    assert page.inner_text("#count") == "No rows"


def test_choosing_a_row_shows_it_on_the_map(comparison, show):
    page = show(comparison)
    before = page.evaluate("document.getElementById('map').toDataURL()")
    page.fill("#search", "chr10:4Mb-9Mb")
    position = column(page, "position")[1]
    page.click("#table tbody tr:nth-child(2)")
    page.wait_for_selector(f"text=Chosen: chr10:{position}")
    chrom, _, span = page.input_value("#location").replace(",", "").partition(":")
    assert (chrom, sum(map(int, span.split("-"))) / 2) == ("chr10", int(position.replace(",", "")))
    assert page.evaluate("document.getElementById('map').toDataURL()") != before
    assert page.evaluate(RED_PIXELS) > 50_000

    page.fill("#location", "chr99")
    page.press("#location", "Enter")
    assert "Not an analysed region" in page.inner_text("#status")


@pytest.mark.parametrize("kind", ["call", "tadcompare", "consensus", "timecourse"])
def test_every_kind_of_result_along_the_genome(study, show, run, kind):
    run("report", study.folders[kind], "-p", 1)
    page = show(study.folders[kind] / "report.html")
    assert page.evaluate(RED_PIXELS) > 50_000
    assert page.locator("figure").count() >= 3
    assert "the default" not in page.inner_text("#methods")


def test_a_result_without_any_call(show, tmp_path):
    decay = np.round(1000 / (1 + abs(np.subtract.outer(np.arange(150), np.arange(150)))))
    result = tadloom.compare(decay, 2 * decay, resolution=25_000, chrom="chr1", nproc=1)
    page = show(tadloom.report(result, tmp_path / "page.html", map=[decay, 2 * decay], nproc=1))
    assert page.inner_text("#count") == "No rows"
    assert "No boundary was found" in page.inner_text("#summary")


def test_a_result_with_figures_of_its_own(study, show, tmp_path):
    result = tadloom.evaluate(study.results["call"], against=study.truth, map=study.maps[0], nproc=1)
    page = show(tadloom.report(result, tmp_path / "page.html"))
    assert f"F1 is {result.agreement.boundary_f1[0]:.3f}" in page.inner_text("#summary")
    assert page.locator("figure").count() == 1
    assert numbers(page, "tolerance") == [0, 25_000]


def test_a_moved_map_still_gives_a_report(study, show, run, tmp_path, no_summaries):
    copy = shutil.copy(study.maps[0], tmp_path / "copy.cool")
    folder = tadloom.call(copy, region="chr1", nproc=1).write(tmp_path / "calls")
    copy.rename(tmp_path / "moved.cool")
    assert "--map" in run("report", folder, "-p", 1)
    page = show(folder / "report.html")
    assert "no longer at" in page.inner_text("#explore")
    assert page.evaluate(RED_PIXELS) == 0
    run("report", folder, "--map", tmp_path / "moved.cool", "-p", 1)
    assert show(folder / "report.html").evaluate(RED_PIXELS) > 50_000


def test_a_page_short_of_room_coarsens_its_maps_and_cuts_its_tables(study, show, tmp_path, monkeypatch, no_summaries):
    whole = tadloom.report(study.results["compare"], tmp_path / "whole.html", nproc=1).stat().st_size
    monkeypatch.setattr(assembly, "MAX_BYTES", 50_000)
    monkeypatch.setattr(assembly, "MIN_MAP_BYTES", 0)
    monkeypatch.setattr(tables, "ROOM", 6_000)
    path = tadloom.report(study.results["compare"], tmp_path / "small.html", nproc=1)
    assert path.stat().st_size < 50_000 + 30_000 < whole  # The page's own code takes under 30 kB.
    text = show(path).inner_text("#explore")
    assert "To keep this page small" in text
    assert "Only the first" in text


def test_another_file_is_not_replaced_unasked(study, run, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    assert "--force" in run("report", study.folders["call"], "-o", tmp_path / "mine.html", status=2)
    assert (tmp_path / "mine.html").read_text() == "mine"
    assert "not a result folder" in run("report", tmp_path, status=2)
