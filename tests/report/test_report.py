import shutil

import numpy as np
import pytest

from swarm_ray import load_run, select
from swarm_ray.report import plots
from tests import samples
from tests.command import run, write_table

HOSTILE = '<script>document.title="ran"</script><img src=x>'
PERSIAN = "ورزش و فوتبال"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    base = tmp_path_factory.mktemp("report")
    columns = samples.table_columns()
    labels = np.where(columns.pop("class") == "sick", PERSIAN, r"$\bad{$ <b>")
    columns |= {HOSTILE: columns.pop("a"), "class": labels}
    run(write_table(base / "data.csv", columns), base / "out", "--classifier", "knn")
    return base / "out"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.browser
@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_fetches_nothing_and_keeps_text_as_text(folder, browser, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert requests == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    accuracy = load_run(folder).result["held_out"]["accuracy"]
    assert f"of 8 features: {accuracy:.1%} accuracy" in page.inner_text("h1")
    assert HOSTILE in page.inner_text("#features")
    assert (page.locator("script, img, b").count(), page.locator(".pair svg").count()) == (0, 5)
    label = page.locator("#classes bdi", has_text=PERSIAN)
    assert label.evaluate("element => getComputedStyle(element).direction") == "rtl"


def test_many_classes_give_a_small_page():
    y = np.arange(240) % 30
    values = np.random.default_rng(0).normal(size=(240, 2)) + y[:, None]
    page = select(values, y, classifier="knn", assess="holdout")._repr_html_()
    assert "Confusion matrix" in page and "id=&quot;confusion" not in page
    assert len(page) < 500_000


def test_plots_are_callable_on_a_saved_run(folder):
    saved = load_run(folder)
    drawn = plots.size_curve(saved.result).axes[0].lines[0].get_ydata()
    assert list(drawn) == [point["score"] for point in saved.result["curve"]]
    drawn = plots.convergence(saved.history).axes[0].lines[1].get_ydata()
    assert list(drawn) == [row["best_score"] for row in saved.history]
    assert r"$\bad{$ &lt;b&gt;" in plots.confusion(saved.result)._repr_svg_()


def test_what_was_asked_for_is_shown_and_in_the_methods(tmp_path):
    data = samples.table(tmp_path / "data.csv", n_noise=2)
    asked = ["--relevant", "--permutations", 3, "--min-precision", 0.9, "--assess", "holdout"]
    result = run(data, tmp_path / "out", "--classifier", "logistic", *asked)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")

    def part(name):
        return page.split(f'id="{name}"')[1].split("<h")[0]

    assert "<bdi>a</bdi>" in part("relevant") and "noise" not in part("relevant")
    assert f"{result['features'][0]['coefficient']:.4g}" in part("coefficients")
    phrases = "3 shuffled targets (p = 0.25)", "a precision of 0.9", "found 2 to be relevant"
    assert [phrase for phrase in phrases if phrase not in part("methods")] == []
