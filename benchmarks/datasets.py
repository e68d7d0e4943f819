"""The data sets that benchmarks run on, read from `../shared/data` or `$SWARM_RAY_DATA`."""

import os
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("SWARM_RAY_DATA", Path(__file__).parents[2] / "shared" / "data"))

SMALL_TABLES = (  # under 1,000 rows
    "wine", "zoo", "breast_cancer_wisconsin", "vehicle", "ionosphere", "spectfheart", "sonar",
    "libras", "colon", "prostate", "arcene",
)  # fmt: skip
LARGE_TABLES = ("qsar_biodegradation", "cnae9", "basehock", "madelon", "spambase", "magic")
NUMERIC_TABLES = SMALL_TABLES + LARGE_TABLES
CORPORA = {"r8": "r8/train.tsv", "persian": "persian/train.tsv", "sms_spam": "sms_spam.tsv"}


def table_path(name: str) -> Path:
    return next((DATA / "tables").glob(f"{name}.*"))


def corpus_path(name: str) -> Path:
    return DATA / "text" / CORPORA[name]


def load_table(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A numeric table as dense, unscaled values and class codes."""
    import pandas as pd
    from sklearn.datasets import load_svmlight_file

    path = table_path(name)
    if ".svm" in path.suffixes:
        values, labels = load_svmlight_file(str(path))
        values = values.toarray()
    else:
        frame = pd.read_csv(path)
        labels = frame.pop("class")
        numbers = frame.select_dtypes("number")
        values = numbers.fillna(numbers.median()).to_numpy(float)
    return np.ascontiguousarray(values), np.unique(labels, return_inverse=True)[1]


def load_corpus(name: str):
    """A training file through the paper's pipeline: unit tf-idf rows (CSR), and class codes."""
    from swarm_ray.config.data import DataOptions
    from swarm_ray.data import read_training
    from swarm_ray.features import extract, fit_encoder
    from swarm_ray.learners.prepare import unit_rows

    options = DataOptions(language=language_of(name), terms={"stop_words": True})
    dataset = extract(read_training(str(corpus_path(name)), options), options)
    values = unit_rows(fit_encoder(dataset, options)[1].values)
    return values, np.unique(dataset.labels, return_inverse=True)[1]


def language_of(corpus: str) -> str:
    return "persian" if corpus == "persian" else "english"
