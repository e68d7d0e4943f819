"""The pages in Chromium, used as a reader uses them."""

import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, precision_score, recall_score

from swarm_ray import load_run, select
from swarm_ray.report.metrics import headline_metric
from swarm_ray.report.verdict import findings, score, selection
from tests.command import read_table, swarm_ray
from tests.report.texts import HOSTILE, PERSIAN

pytestmark = pytest.mark.browser
JOBS = ["hostile", "weighted", "classes", "budget", "unassessed", "text"]
JOBS += ["time", "quantile", "poisson", "survival"]
PHONE, A4 = 360, 680  # pixels; of A4, those between its margins
CLIPPED = """[document.documentElement, ...document.querySelectorAll('.scroll')]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.textContent)"""


def each_stop(page, picker):
    """Move its slider from end to end by keyboard, and give what it shows at each step."""
    slider = page.locator(f"{picker} input")
    slider.press("Home")
    for _ in range(int(slider.get_attribute("max")) + 1):
        yield page.locator(f"{picker} .stop:visible")
        slider.press("ArrowRight")


@pytest.mark.parametrize("job", JOBS)
def test_a_phone_shows_the_answer_at_once_and_each_size_its_own_features(folder_of, open_page, job):
    folder = folder_of(job)
    page, result = open_page(folder / "report.html", PHONE), load_run(folder).result
    answer = page.locator("#answer")
    box, said = answer.bounding_box(), answer.inner_text()
    assert box["y"] + box["height"] <= 740 and page.evaluate(CLIPPED) == []
    wanted = [
        selection(result),
        score(result),
        result["features"][0]["word"],
        *findings(result)[:1],
    ]
    assert [text for text in wanted if text.lower() not in said.lower()] == []

    metric, held_out, sizes = headline_metric(result), result["held_out"], []
    for stop in each_stop(page, "#sizes"):
        program, verb, where, _, flag, limit, *_ = shlex.split(stop.locator("pre").inner_text())
        assert (program, verb, where) == ("swarm-ray", "predict", ".")
        used = load_run(folder, **{flag[2:]: float(limit)})._predictor.encoder.display_names
        assert sorted(stop.locator("li").all_inner_texts()) == sorted(used)
        if held_out:
            is_own = "the run's own" in stop.locator("h3").inner_text()
            scores = held_out if is_own else held_out.get("by_cost", held_out["by_size"]).get(limit)
            assert (metric.phrase(scores["value"]) if scores else "Not tested") in stop.inner_text()
        sizes.append(len(used))
    assert sizes == [point["size"] for point in result["curve"]]


def test_a_pasted_command_needs_just_the_listed_features_wherever_the_folder_is(
    folder_of, open_page, tmp_path, monkeypatch
):
    folder = folder_of("classes")
    moved = shutil.copytree(folder, tmp_path / "moved", symlinks=True)
    page, data = open_page(moved / "report.html"), pd.read_csv(folder.parent / "data.csv")
    monkeypatch.chdir(moved)
    for stop in each_stop(page, "#sizes"):
        stop.get_by_role("button", name="Copy").press("Enter")
        command = shlex.split(page.evaluate("getSelection().toString()"))[1:]
        listed = stop.locator("li").all_inner_texts()
        data[["id", *listed]].to_csv("NEW_DATA", index=False)
        assert swarm_ray(*command).status == 0
        assert len(read_table(tmp_path / "predictions.csv")) == len(data)
        data[["id", "y", *listed[1:]]].to_csv("NEW_DATA", index=False)
        assert swarm_ray(*command).status == 2
    shutil.copy(folder.parent / "data.csv", "DATA")
    assert swarm_ray(*page.inner_text("#procedure .paste pre").split()[1:]).status == 0
    assert load_run(tmp_path / "rerun").selected == load_run(folder).selected


def test_a_threshold_shows_what_it_finds_and_the_runs_own_is_the_headlines(folder_of, open_page):
    folder = folder_of("weighted")
    page, result = open_page(folder / "report.html"), load_run(folder).result
    tested, data = pd.read_csv(folder / "held_out.csv"), pd.read_csv(folder.parent / "data.csv")
    weights, is_sick = data.set_index("id").w[tested.id], tested.actual == "sick"
    rounds = len(tested) / tested.id.nunique()
    shown, mark = page.locator("#thresholds .stop:visible"), page.locator("#thresholds .mark").last

    def assert_shows(is_called):
        (_, false), (missed, found) = (confusion_matrix(is_sick, is_called) / rounds).round()
        assert list(map(int, shown.locator(".value").all_inner_texts()[1:])) == [
            found,
            missed,
            false,
        ]
        for name, share in ("recall", recall_score), ("precision", precision_score):
            assert (
                f"{share(is_sick, is_called, sample_weight=weights):.1%} {name}"
                in shown.inner_text()
            )

    own, place = shown.inner_text(), mark.get_attribute("x")
    assert_shows(tested.prediction == "sick")
    threshold, found, missed, false = shown.locator(".value").all_inner_texts()
    assert f"finds {found} and misses {missed}, with {false} false" in " ".join(findings(result))
    assert float(threshold) == pytest.approx(result["model"]["threshold"], abs=0.001)
    for position in "5", "70":
        page.get_by_label("Threshold", exact=True).fill(position)
        assert_shows(tested.probability_sick >= float(shown.locator(".value").first.inner_text()))
        assert mark.get_attribute("x") != place
    page.locator("#thresholds .reset").click()
    assert (shown.inner_text(), mark.get_attribute("x")) == (own, place)
    assert sorted(page.locator("#groups tbody th").all_inner_texts()) == sorted(set(data.site))


def test_users_text_stays_text(folder_of, open_page):
    page = open_page(folder_of("hostile") / "report.html")
    assert HOSTILE in page.inner_text("#features") and page.title().startswith("data.csv")
    assert (page.locator("img, b").count(), page.locator("script").count()) == (0, 1)
    label = page.locator("#classes bdi", has_text=PERSIAN)
    assert label.evaluate("element => getComputedStyle(element).direction") == "rtl"


def test_without_scripts_and_in_print_every_size_is_there(folder_of, open_page):
    folder = folder_of("weighted")
    count, path = len(load_run(folder).result["curve"]), folder / "report.html"
    plain, dark = open_page(path, java_script_enabled=False), open_page(path, color_scheme="dark")
    assert plain.locator("#sizes .stop:visible").count() == count > 1
    assert plain.locator("input:visible, button:visible").count() == 0
    paper = "getComputedStyle(document.body).backgroundColor"
    assert dark.evaluate(paper) != "rgb(255, 255, 255)"
    dark.emulate_media(media="print")
    assert dark.evaluate(paper) == "rgb(255, 255, 255)"
    assert dark.locator("#sizes .stop:visible").count() == count
    assert dark.is_visible("#threshold-table")


def test_print_clips_nothing_of_the_largest_confusion_matrix(open_page, tmp_path):
    codes = np.arange(2500) % 25
    values = np.random.default_rng(0).normal(size=(2500, 2)) * 9 + codes[:, None]
    labels = [f"a_class_with_a_long_name_{code}" for code in codes]
    select(values, labels, classifier="nb", assess="holdout").save(tmp_path / "run")
    page = open_page(tmp_path / "run/report.html", A4)
    page.emulate_media(media="print")
    assert page.locator("#confusion td").count() == 25**2 and page.evaluate(CLIPPED) == []


@pytest.mark.parametrize("job", ["weighted", "poisson", "survival", "unassessed"])
@pytest.mark.parametrize("has_labels", [True, False])
def test_the_page_of_score_says_what_the_terminal_says(
    folder_of, open_page, tmp_path, job, has_labels
):
    folder, new, out = folder_of(job), tmp_path / "new.csv", tmp_path / "score.html"
    data = pd.read_csv(folder.parent / "data.csv")
    data = data.assign(a=100 * data.a, half=[HOSTILE, "other"] * 120)
    data.drop(columns=[] if has_labels else ["y", "died"], errors="ignore").to_csv(new, index=False)
    done = swarm_ray("score", folder, new, "--out", out, *["--by", "half"] * has_labels)
    assert done.status == 0, done.err
    page = open_page(out, PHONE)
    assert " ".join(page.locator(".verdict").all_inner_texts()) == done.out.splitlines()[0]
    assert page.locator("#drift .warn").all_inner_texts() == ["a"]
    assert (HOSTILE in page.inner_text("main")) == has_labels and page.evaluate(CLIPPED) == []
