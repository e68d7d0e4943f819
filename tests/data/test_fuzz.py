"""Seeded random input for the parsers: the right values, or an InputError and nothing else."""

import contextlib
import csv
import io
import json
import os
import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import scipy.io

from swarm_ray.data import read_new
from swarm_ray.data.dates import parse_date
from swarm_ray.data.numerals import parse_number
from swarm_ray.errors import InputError
from swarm_ray.features import fit_encoder
from tests.data.samples import HEADER, as_csv, customers, dense, documents, read

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
ROWS = [HEADER, *customers(12)]
PIECES = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r :{}[]#%?@\\\0\xff-.e09"),
    *(piece.encode() for piece in ("NaN", "1e999", "é", "\ufeff", "\n\n", "²", "٣", "9" * 30)),
]


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def samples():
    frame = pd.DataFrame(ROWS[1:], columns=HEADER).astype({"age": int})
    arrays = {"X": np.arange(24.0).reshape(8, 3) ** 2, "y": np.arange(8) % 2}
    arff = "@relation r\n@attribute a numeric\n@attribute b {u,v}\n@attribute c {x,y}\n@data\n"
    texts = {
        "csv": as_csv(ROWS),
        "headerless": as_csv(ROWS[1:], delimiter=";"),
        "tiny": "a,class\n1,x\n2,y\n",
        "corpus": as_csv(documents(8), delimiter="\t"),
        "svmlight": "1 1:0.5 3:2\n-1 2:1 9:4\n1 4:1\n-1 5:2 # note\n",
        "arff": arff + "1,u,x\n2,v,y\n?,u,y\n",
        "sparse arff": arff + "{0 1,1 v}\n{0 2,2 y}\n{2 y}\n",
        "json": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS[1:]),
    }
    return {name: text.encode() for name, text in texts.items()} | {
        "parquet": written(frame.to_parquet),
        "xlsx": written(frame.to_excel),
        "stata": written(frame.rename(columns={"class": "label"}).to_stata),
        "mat 4": written(lambda stream: scipy.io.savemat(stream, arrays, format="4")),
        "npz": written(lambda stream: np.savez(stream, **arrays)),
        "mat": written(lambda stream: scipy.io.savemat(stream, arrays, do_compression=True)),
    }


SAMPLES = samples()


def damaged(data, chance):
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data) + 1)
        end = at + chance.choice([0, 0, 1, 1, 5, 40, len(data)])
        data = data[:at] + chance.choice([b"", *PIECES]) + data[end:]
    return data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_file_is_read_or_refused_in_one_line(kind, save):
    chance = random.Random(f"{kind} {ROUNDS}")
    original = read(save(SAMPLES[kind]))
    encoder, _ = fit_encoder(original, original.schema.options)
    refusals = []
    for _ in range(ROUNDS):
        path = save(damaged(SAMPLES[kind], chance))
        try:
            dataset = read(path, transpose=chance.random() < 0.1)
            assert np.isfinite(dense(fit_encoder(dataset, dataset.schema.options)[1])).all()
            assert dataset.fingerprint() and len(set(dataset.labels)) > 1
        except InputError as error:
            refusals.append(str(error))
        with contextlib.suppress(InputError):
            new = read_new(path, original.schema, labelled=chance.random() < 0.5)
            assert np.isfinite(dense(encoder.transform(new))).all()
    assert refusals and not any("\n" in message for message in refusals)


def test_whatever_the_csv_module_writes_is_read_back(save):
    chance = random.Random(0)
    awkward = ["a,b", 'say "hi"', "x;y", "p|q", "it's", "é ü", "#1", "back\\slash", "plain"]
    for _ in range(ROUNDS):
        levels, n_rows = chance.sample(awkward, 3), chance.randint(8, 30)
        numbers = np.round(np.random.default_rng(n_rows).normal(size=(n_rows, 3)) * 1000, 2)
        kinds = [levels[row % 3] for row in range(n_rows)]
        at = chance.randint(0, 3)
        rows = [["u", "v", "w"], *numbers.tolist()]
        rows = [
            [*row[:at], kind, *row[at:], label]
            for row, kind, label in zip(rows, ["kind", *kinds], ["class", *"ab" * 15], strict=False)
        ]
        text = as_csv(
            rows,
            delimiter=chance.choice(",;\t|"),
            quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
            lineterminator=chance.choice(["\n", "\r\n"]),
        )
        dataset = read(save(text.encode(chance.choice(["utf-8", "utf-16", "cp1252"]))))
        assert dataset.raw_columns(["kind"])["kind"].tolist() == kinds, text
        np.testing.assert_array_equal(dataset.number_columns(["u", "v", "w"]), numbers)


def test_formatted_numbers_and_dates_are_read_back():
    chance = random.Random(0)
    for _ in range(10 * ROUNDS):
        number = round(chance.uniform(-1, 1) * 10 ** chance.randint(0, 9), chance.randint(0, 4))
        text = f"{number:,}"
        assert parse_number(text, "point") == parse_number(f"{number:.17e}", "point") == number
        assert parse_number(text.replace(",", " ").replace(".", ","), "comma") == number
        minutes = chance.randrange(36_000_000)  # until 2038
        moment = datetime(1970, 1, 1) + timedelta(minutes=minutes)
        pattern = chance.choice(["%d/%m/%Y", "%d.%m.%y", "%Y/%m/%d", "%B %d, %Y", "%d-%b-%Y"])
        clock = chance.choice(["%H:%M", "%I:%M:%S %p"])
        days = parse_date(f"{moment:{pattern} {clock}}", "day-first")
        assert days == pytest.approx(minutes / 1440, abs=1e-9)
