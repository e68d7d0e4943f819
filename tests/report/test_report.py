import html
import re

import numpy as np
import pandas as pd
import pytest

from swarm_ray import load_run, select
from swarm_ray.report import plots
from swarm_ray.report.score import render_score
from tests import samples
from tests.command import run


def test_many_classes_give_a_small_page():
    y = np.arange(240) % 30
    values = np.random.default_rng(0).normal(size=(240, 2)) + y[:, None]
    page = select(values, y, classifier="knn", assess="holdout")._repr_html_()
    assert "the commonest mistakes" in page and "id=&quot;confusion" not in page
    assert len(page) < 500_000


def test_plots_are_callable_on_a_saved_run(folder_of):
    saved = load_run(folder_of("hostile"))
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


def test_a_linear_model_is_named_for_its_loss_and_judged_by_it(folder_of):
    poisson, quantile = (
        (folder_of(job) / "report.html").read_text(encoding="utf-8")
        for job in ("poisson", "quantile")
    )
    assert "The model is Poisson regression" in poisson and "ridge regression" not in poisson
    assert "The model is linear quantile regression" in quantile and "R²" not in quantile


def test_the_methods_name_the_time_column_and_the_criterion(folder_of):
    page = html.unescape((folder_of("time") / "report.html").read_text(encoding="utf-8"))
    assert "ordered in time by 'day'" in page and "criterion: squared error" in page


def test_a_page_names_its_files_but_not_where_they_are(folder_of):
    folder = folder_of("budget")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "data.csv" in page and "p.csv" in page and folder.parent.name not in page
    assert "with features for the same money ranked" in page


def test_an_effect_has_every_month_and_no_ticks_between_whole_numbers():
    rng = np.random.default_rng(0)
    month, flag = np.arange(360) % 12, rng.integers(2, size=360)
    data = pd.DataFrame({"month": np.array(list("ABCDEFGHIJKL"))[month], "flag": flag})
    y = 1e5 * (month + 5 * flag + rng.normal(size=360))
    page = html.unescape(select(data, y, regressor="ridge", assess="holdout")._repr_html_())
    drawn = page.partition('id="dependence"')[2].partition("<h3>")[0]
    assert sorted(re.findall('"level"><bdi>(.)', drawn)) == list("ABCDEFGHIJKL")
    assert re.findall('"middle">(.*?)<', drawn) == ["0", "1"]
    assert not re.search(r"intercept \S*e\+", page)


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_pages_notes_name_no_folder(is_relative, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").mkdir()
    folder = "private" if is_relative else tmp_path / "private"
    rng = np.random.default_rng(0)
    for name in "train", "test":
        rows = pd.DataFrame(rng.normal(size=(100, 3)), columns=["a", "b", "y"])
        rows.assign(y=rows.y.mask(rows.index == 5)).to_csv(f"{folder}/{name}.csv", index=False)
    run = select(f"{folder}/train.csv", target="y", test=f"{folder}/test.csv", regressor="ridge")
    page = html.unescape(run._repr_html_())
    assert "of train.csv without" in page and "of test.csv without" in page
    rows.drop(columns="y").to_csv(f"{folder}/new.csv", index=False)
    checked = render_score(run.score(f"{folder}/new.csv"), run.result)
    assert "new.csv has no column" in checked and "private" not in page + checked
