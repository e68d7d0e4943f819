"""Small tables with known contents, and short ways to read them."""

import csv
import io
import random
from datetime import date, timedelta

import numpy as np

from swarm_ray.config import Settings
from swarm_ray.data import read_training
from swarm_ray.features import fit_encoder

HEADER = ["customer_id", "age", "income", "score", "joined", "city", "class"]
SENTENCES = {
    "sport": "the team won the match and the players scored {} goals",
    "money": "shares and prices rose as the bank cut rates by {} points",
}


def customers(n_rows=40):
    chance = random.Random(0)
    return [
        [
            str(1000 + 7 * row),
            str(chance.randint(18, 80)),
            f"{chance.uniform(900, 90000):.2f}",
            "" if row % 11 == 5 else f"{chance.uniform(-3, 3):.3f}",
            str(date(2023, 1, 1) + timedelta(chance.randint(0, 600))),
            chance.choice(["Köln", "New York", "Paris, FR"]),
            ["stay", "leave"][row % 2],
        ]
        for row in range(n_rows)
    ]


def documents(n_rows=30):
    labels = [list(SENTENCES)[row % 2] for row in range(n_rows)]
    return [[label, SENTENCES[label].format(10 + row)] for row, label in enumerate(labels)]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def respelled(rows, columns, respell):
    return [
        [
            respell(cell) if cell and position in columns else cell
            for position, cell in enumerate(row)
        ]
        for row in rows
    ]


def read(source, **options):
    return read_training(str(source), Settings(**options))


def roles(dataset):
    return dict(zip(dataset.schema.names, dataset.schema.roles, strict=True))


def dense(matrix):
    return matrix.values.toarray() if matrix.is_sparse else matrix.values


def encoded(dataset):
    return dense(fit_encoder(dataset, dataset.schema.options)[1])


def assert_same_data(actual, expected):
    assert actual.labels.tolist() == expected.labels.tolist()
    np.testing.assert_allclose(encoded(actual), encoded(expected))
