"""The report in a real browser, with the network blocked."""

import os
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

from tests.awkward import GENES, TYPES

# Chromium's own background traffic, which no page causes.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        refuse = pytest.fail if os.environ.get("BURSTFLOW_NEEDS_BROWSER") else pytest.skip
        refuse("There is no `chromium` on PATH. .ci/run installs it.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page then asks for anything, or complains of anything."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True), []

    def open_file(path):
        def guard(route):
            if route.request.url == path.as_uri():
                return route.continue_()
            faults.append(route.request.url)
            return route.abort()

        page.route("**/*", guard)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert faults == []


def test_the_first_screen_has_the_three_answers_and_every_picture_loads(visit, plain_report):
    page = visit(plain_report)
    boxes = [page.locator(part).bounding_box() for part in ("#verdict", "#drivers", "#next")]
    assert max(box["y"] + box["height"] for box in boxes) < 768
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) > 10
    assert min(widths) > 0
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_search_finds_a_gene_in_any_case(visit, plain_report):
    page = visit(plain_report)
    page.fill("#search", "g")
    assert page.locator(".node.match").count() == 4
    page.fill("#search", " G3")
    assert page.locator(".node.chosen").all_text_contents() == ["g3"]
    page.fill("#search", "Sox2")
    assert page.locator(".node.chosen").count() == 0
    assert "No gene has that name" in page.inner_text("#status")


def test_the_filters_choose_the_edges(visit, plain_report, fitted):
    page, edges = visit(plain_report), fitted.edges().query("source != target")
    assert page.locator(".edge").count() == (edges["weight"].abs() > 0.5).sum()
    assert page.locator(".edge.doubtful").count() > 0
    page.check("#confident")
    assert page.locator(".edge").count() == edges["confident"].sum()
    assert page.locator(".edge.doubtful").count() == 0
    page.fill("#most", "2")
    assert page.locator(".edge").count() == 2


def test_a_click_gives_regulators_targets_and_fit(visit, plain_report, fitted):
    page, edges = visit(plain_report), fitted.edges().query("confident")
    page.check("#confident")
    page.locator(".node", has_text="g1").click()
    regulators = edges.query("target == 'g1'")
    assert page.locator("#regulators a").all_inner_texts() == list(regulators["source"])
    assert f"{regulators['weight'].iloc[0]:+.1f}" in page.inner_text("#regulators")
    targets = list(edges.query("source == 'g1' and target != 'g1'")["target"])
    assert page.locator("#targets a").all_inner_texts() == targets
    assert page.locator("#gene-fit .chart").count() == 1 + len(fitted.times)
    page.locator("#targets a").first.click()
    assert page.inner_text("#gene-fit h3") == f"Fit of {targets[0]}"


def saved(page, label):
    with page.expect_download() as download:
        page.get_by_label(label, exact=True).click()
    return download.value.path()


def test_a_gene_has_its_predictions_and_a_cell_type_its_ranking(visit, plain_report):
    page = visit(plain_report)
    page.fill("#search", "g1")
    assert {"g2", "g3"} <= set(page.locator("#prediction-ko tr:has(b) a").all_inner_texts())
    assert "Over-expression of g1" in page.inner_text("#prediction-oe")
    page.select_option("#ranked-for", "late")
    assert "the share of late" in page.inner_text("#ranking")
    table = pd.read_csv(saved(page, "Save as CSV: perturbations"))
    ranks = list(zip(table["Clear"] == "yes", table["Change (points)"].abs(), strict=True))
    assert len(ranks) == 8
    assert ranks[0][0]
    assert ranks == sorted(ranks, reverse=True)
    assert page.locator("#experiments tr").count() == 4


def test_the_edge_table_is_searched_sorted_and_saved(visit, plain_report, fitted):
    page, edges = visit(plain_report), fitted.edges()
    table = pd.read_csv(saved(page, "Save as CSV: edges"))
    assert table["Source"].tolist() == edges["source"].tolist()
    assert table["Weight"].to_numpy() == pytest.approx(edges["weight"], abs=1e-3)
    page.fill("#edge-list input", "STIM")
    for ascending in (False, True):
        page.locator("#edge-list th button", has_text="Weight").click()
        wanted = edges.query("source == 'stimulus'").sort_values("weight", ascending=ascending)
        shown = page.locator("#edge-list td:nth-child(2)").all_inner_texts()
        assert shown == wanted["target"].tolist()


def test_figures_are_saved_as_svg_and_png(visit, awkward_folder):
    page = visit(awkward_folder / "report.html")
    texts = ElementTree.parse(saved(page, "SVG: network")).findall(".//{*}text")
    assert [text.text for text in texts] == [*GENES, "stimulus"]
    assert ElementTree.parse(saved(page, "SVG: Correlations")).findall(".//{*}text")
    for name in ("network", "Correlations"):
        assert imread(saved(page, f"PNG: {name}"), "png").std() > 0.01


def test_saved_tables_keep_names_as_text(visit, awkward_folder):
    page = visit(awkward_folder / "report.html")
    wanted = {f"'{gene}" if gene[0] in "=+-@" else gene for gene in GENES}
    assert wanted != set(GENES)
    for name, column in [("edges", "Target"), ("genes", "Gene")]:
        table = pd.read_csv(saved(page, f"Save as CSV: {name}"), keep_default_na=False)
        assert set(table[column]) == wanted


def test_the_keyboard_back_and_reload_keep_the_place(visit, plain_report):
    page = visit(plain_report)
    page.locator(".node", has_text="g1").press("Enter")
    target = page.locator("#targets a").first
    name = target.inner_text()
    target.press("Enter")
    assert page.evaluate("document.activeElement.textContent") == name
    assert (
        page.locator(":focus").bounding_box()["y"] >= page.locator("nav").bounding_box()["height"]
    )
    page.click("nav a[href='#fates']")
    page.reload()
    assert page.inner_text("#details h3") == name
    page.go_back()
    page.go_back()
    assert page.inner_text("#details h3") == "g1"


def test_nothing_is_shrunk_on_a_phone_or_cut_off_in_print(visit, plain_report):
    page = visit(plain_report)
    page.set_viewport_size({"width": 390, "height": 800})
    page.add_style_tag(content="#graph { min-width: 1200px !important }")
    for gene in ("g1", "g2", "g3", "g4"):
        page.fill("#search", gene)
        box = page.locator(".node.chosen").bounding_box()
        assert 0 <= box["x"] <= 390 - box["width"]
    assert page.evaluate("[...document.images].every((one) => one.width >= one.naturalWidth - 1)")
    page.add_style_tag(content=".edges td { height: 20rem }")
    page.emulate_media(media="print")
    whole = "(lists) => lists.every((list) => list.scrollHeight <= list.clientHeight + 1)"
    assert page.locator(".edges").evaluate_all(whole)


def test_a_bad_fit_can_be_explored_but_predicts_nothing(visit, bad_report):
    page = visit(bad_report)
    page.fill("#search", "g2")
    assert page.inner_text("#gene-fit h3") == "Fit of g2"
    assert page.locator("#prediction-ko, #ranking, #experiments").count() == 0


def test_names_stay_text(visit, awkward_folder):
    page = visit(awkward_folder / "report.html")
    assert page.locator(".node").all_text_contents() == [*GENES, "stimulus"]
    assert set(page.locator("#genes a").all_inner_texts()) == set(GENES)
    for gene in GENES:
        page.fill("#search", gene)
        assert page.inner_text("#details h3") == gene
    assert TYPES["late"] in page.inner_text("#next")
    assert f"Knock out {GENES[2]}" in page.inner_text("#perturbations")
    assert page.locator("script").count() == 2
    assert page.locator("img[onerror], b:text-is('x')").count() == 0
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.is_disabled("#confident")
