"""One rival on one raw table, for `benchmarks.raw`. It prints its score and time as JSON."""

import json
import os
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

MOST_CLASSES = 10
SURVIVING_SHARE = 0.7  # of the columns, in each round of elimination


class Stopwatch:
    """Seconds on the clock, and processor seconds with those of finished child processes."""

    def __enter__(self):
        self._start = self._read()
        return self

    def __exit__(self, *_):
        self.spent = dict(zip(("seconds", "processor"), self._read() - self._start, strict=True))

    def _read(self):
        return np.array([time.perf_counter(), sum(os.times()[:4])])


def score(truth, scores, classes):
    """R², or the mean ROC AUC of each class against the rest."""
    if not len(classes):
        return r2_score(truth, scores)
    by_class = zip(classes, np.asarray(scores).T, strict=True)
    return np.mean([roc_auc_score(truth.astype(str) == str(name), own) for name, own in by_class])


def parsed(column):
    """As a practitioner would prepare it: dates as days, and leading numbers as numbers."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    known = column.notna().sum()
    if column.str.contains(r"\d[-/T]\d").sum() > 0.9 * known:
        for day_first in (False, True):
            dates = pd.to_datetime(column, errors="coerce", dayfirst=day_first, utc=True)
            if dates.notna().sum() > 0.95 * known:
                return (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    numbers = column.str.extract(r"^\$?(-?\d+\.?\d*)")[0].astype(float)
    return numbers if numbers.notna().sum() > 0.9 * known else column.fillna("")


def catboost(train, y, test, size, has_classes):
    """With its defaults. With a size, the least important columns are dropped in rounds."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    both = pd.concat([train, test], ignore_index=True).apply(parsed)
    train, test, columns = both[: len(train)], both[len(train) :], list(both)
    while True:
        model = (CatBoostClassifier if has_classes else CatBoostRegressor)(
            cat_features=list(train[columns].select_dtypes(exclude="number")),
            verbose=False,
            allow_writing_files=False,
            # The rounds that only rank the columns are short.
            iterations=100 if 0 < size < len(columns) else None,
        ).fit(train[columns], y)
        if not 0 < size < len(columns):
            break
        order = np.argsort(-model.feature_importances_)
        columns = [columns[at] for at in order[: max(size, int(SURVIVING_SHARE * len(columns)))]]
    if has_classes:
        return model.predict_proba(test[columns]), model.classes_, len(columns)
    return model.predict(test[columns]), [], len(columns)


def autogluon(train, y, test, size, has_classes):
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        metric = "log_loss" if has_classes else "r2"
        model = TabularPredictor(y.name, eval_metric=metric, path=folder, verbosity=0)
        model.fit(train.join(y), presets="medium_quality", time_limit=90)
        if not has_classes:
            return model.predict(test), [], train.shape[1]
        scores = model.predict_proba(test)
    return scores, scores.columns, train.shape[1]


def main(method, train, test, size):
    warnings.simplefilter("ignore")
    __import__({"catboost": "catboost", "autogluon": "autogluon.tabular"}[method])
    test = pd.read_csv(test)
    truth = test.pop(test.columns[-1])
    with Stopwatch() as watch:
        train = pd.read_csv(train)
        y = train.pop(truth.name)
        fit = {"catboost": catboost, "autogluon": autogluon}[method]
        scores, classes, n_columns = fit(train, y, test, int(size), y.nunique() <= MOST_CLASSES)
    print(json.dumps(watch.spent | {"score": score(truth, scores, classes), "size": n_columns}))


if __name__ == "__main__":
    main(*sys.argv[1:])
