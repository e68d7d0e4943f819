"""A small run of each kind, made once, and a browser to open its report in."""

import shutil
from functools import cache

import numpy as np
import pytest

from tests import samples
from tests.command import run, write_table
from tests.report.texts import HOSTILE, PERSIAN

HOLDOUT = "--assess", "holdout"
RIDGE = "--regressor", "ridge", *HOLDOUT


def table_job(name, base):
    """Its columns, with the target last, and its options."""
    share = 0.5 if name == "hostile" else 0.25
    columns, rng = samples.table_columns(240, share=share, gap=1.5), np.random.default_rng(1)
    labels = columns.pop("class")
    signal, spread = columns["a"] + columns["b"] / 2, rng.uniform(0.5, 2, 240)
    number, times = signal + rng.normal(size=240), rng.exponential(np.exp(-signal))
    if name == "hostile":
        labels = np.where(labels == "sick", PERSIAN, r"$\bad{$ <b>")
        return columns | {HOSTILE: columns.pop("a"), "y": labels}, ["--classifier", "knn"]
    prices = {"feature": ["a", "b", *(f"noise{at}" for at in range(6))], "cost": [2.5, *[1] * 7]}
    logistic = "--classifier", "logistic"
    own, options = {
        "weighted": (
            {"w": spread, "site": rng.choice(["north", "east", "south", "west"], 240), "y": labels},
            [*logistic, "--weight", "w", "--group", "site", "--min-recall", 0.8],
        ),
        "classes": (
            {"y": np.array(["low", "middle", "high"])[np.digitize(number, [0, 1.5])]},
            [*logistic, *HOLDOUT],
        ),
        "budget": (
            {"y": labels},
            [*logistic, *HOLDOUT, "--costs", write_table(base / "p.csv", prices), "--budget", 4],
        ),
        "unassessed": ({"y": labels}, [*logistic, "--assess", "none"]),
        "time": (
            {"day": np.datetime64("2024-01-01") + np.arange(240), "y": number},
            [*RIDGE, "--time", "day"],
        ),
        "quantile": ({"y": number}, [*RIDGE, "--quantile", 0.9]),
        "poisson": (
            {"years": spread, "y": rng.poisson(spread * np.exp(signal / 2))},
            [*RIDGE, "--loss", "poisson", "--exposure", "years"],
        ),
        "survival": (
            {"died": 1 * (times < 2), "y": np.minimum(times, 2)},
            ["--model", "cox", "--event", "died", *HOLDOUT],
        ),
    }[name]
    return columns | own, options


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    """A job's run folder, whose name needs quoting. Its data is beside it, as data.csv."""

    @cache
    def make(name):
        base = tmp_path_factory.mktemp(name)
        data, out = base / "data.csv", base / "Ana's $run"
        if name == "text":
            labels, texts = zip(*samples.documents(), strict=True)
            columns, options = {"text": texts, "y": labels}, ["--classifier", "nb", *HOLDOUT]
        else:
            columns, options = table_job(name, base)
        run(write_table(data, columns), out, "--target", "y", *options)
        return out

    return make


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """A page may make no request but for itself, and may raise no error."""
    pages, requests, errors = [], [], []

    def open_(path, width=1280, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 740}, **options))
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_
    assert (requests, errors) == ([page.url for page in pages], [])
    for page in pages:
        page.close()
