"""Reading and vectorising, each beside a library that does only that.

    python -m benchmarks.loading FOLDER [WORD...]

Generated inputs are kept in FOLDER (about 1.5 GB). WORDs pick the cases whose names hold them.
Every timing is a fresh process; the table gives the best of `--repeats`.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.markdown import heading, row

TIMER = """
import json, resource, sys, time
path = sys.argv[1]
{imports}
start = time.perf_counter()
{work}
print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))
"""
PACKAGE = """
from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_training
from swarm_ray.features import extract, fit_encoder
options = DataOptions()
"""
OURS = "import numpy, scipy.sparse, pyarrow.csv" + PACKAGE
READ = (OURS, "read_training(path, options)")
ARROW = ("import pyarrow.csv", "pyarrow.csv.read_csv(path)")
POLARS = ("import polars", "polars.read_csv(path, infer_schema_length=1000)")
LOADTXT = ("import numpy", "numpy.loadtxt(path, delimiter=',', skiprows=1)")
TEXTS = "texts = [line.split('\\t')[1] for line in open(path, encoding='utf-8')]"
TFIDF = f"""
import functools, re, Stemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
stem, words = functools.cache(Stemmer.Stemmer("porter").stemWord), re.compile(r"\\w\\w+").findall
def tokenize(text):
    return [stem(word) for word in words(text) if word not in ENGLISH_STOP_WORDS]
vectorizer = TfidfVectorizer(
    tokenizer=tokenize, token_pattern=None, ngram_range=(1, 2), min_df=2, sublinear_tf=True
)
{TEXTS}
"""


def write_table(path: Path, n_rows: int, n_columns: int, mixed: bool = False) -> None:
    """With `mixed`: an id, a category in every fifth column, and 2% of the cells empty."""
    chance = np.random.default_rng(0)
    numbers = np.array([f"{value:.6f}" for value in chance.normal(size=500_000)], dtype=object)
    levels = np.array([f"level {number}" for number in range(12)], dtype=object)
    step = max(1, 1_000_000 // n_columns)
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(["id"] * mixed + [f"f{n}" for n in range(n_columns)] + ["class\n"]))
        for start in range(0, n_rows, step):
            cells = chance.choice(numbers, (min(step, n_rows - start), n_columns))
            if mixed:
                cells[:, ::5] = chance.choice(levels, cells[:, ::5].shape)
                cells[chance.random(cells.shape) < 0.02] = ""
            for line, values in enumerate(cells.tolist(), start):
                file.write(f"{f'S{line},' * mixed}{','.join(values)},{line % 3}\n")


def write_corpus(path: Path, n_documents: int) -> None:
    """A hundred words a document, drawn by Zipf's law from 200,000."""
    chance = np.random.default_rng(0)
    letters = chance.choice(list("aeioubcdfglmnprst"), (50_000, 6))
    roots = ["".join(word) for word in letters]
    words = np.array([root + end for root in roots for end in ("", "s", "ing", "ed,")], object)
    weights = 1 / np.arange(1, len(words) + 1)
    picks = chance.choice(len(words), (n_documents, 100), p=weights / weights.sum())
    lines = (f"class{line % 8}\t{' '.join(words[pick])}\n" for line, pick in enumerate(picks))
    path.write_text("".join(lines), encoding="utf-8")


def write_svmlight(path: Path, n_rows: int, n_columns: int) -> None:
    chance = np.random.default_rng(0)
    with path.open("w", encoding="utf-8") as file:
        for line in range(n_rows):
            columns = np.unique(chance.integers(1, n_columns, 100)).tolist()
            file.write(f"{line % 2} {' '.join(f'{column}:0.25' for column in columns)}\n")


class Case(NamedTuple):
    name: str
    file: str
    write: Callable[[Path], None]
    ours: tuple[str, str]  # what is imported first, and what is timed
    peers: dict[str, tuple[str, str]]


def table(name: str, rows: int, columns: int, peers: dict, mixed: bool = False) -> Case:
    write = partial(write_table, n_rows=rows, n_columns=columns, mixed=mixed)
    return Case(f"{name}, {rows:,} x {columns:,}", f"{rows}x{columns}.csv", write, READ, peers)


CASES = [
    table(
        "small CSV with imports", 200, 13, {"pandas": ("", "import pandas; pandas.read_csv(path)")}
    )._replace(ours=("", PACKAGE + READ[1])),
    table("long CSV", 1_050_000, 50, {"pyarrow": ARROW, "Polars": POLARS}),
    table("mixed CSV", 1_400_000, 40, {"pyarrow": ARROW, "Polars": POLARS}, mixed=True),
    table("wide CSV", 200, 10_000, {"NumPy": LOADTXT, "pyarrow": ARROW}),
    table("wide CSV", 100, 20_000, {"NumPy": LOADTXT, "pyarrow": ARROW}),
    table("wide CSV", 2000, 10_000, {"NumPy": LOADTXT}),
    table("wide CSV", 100, 200_000, {"NumPy": LOADTXT}),
    Case(
        "svmlight, 50,000 x 1,000,000",
        "sparse.svm",
        partial(write_svmlight, n_rows=50_000, n_columns=1_000_000),
        READ,
        {"scikit-learn": ("from sklearn.datasets import load_svmlight_file as load", "load(path)")},
    ),
    Case(
        "vectorising 100,000 documents",
        "corpus.tsv",
        partial(write_corpus, n_documents=100_000),
        (
            f"from swarm_ray import TextVectorizer\n{TEXTS}",
            "TextVectorizer(stop_words=True).fit_transform(texts)",
        ),
        {"TfidfVectorizer": (TFIDF, "vectorizer.fit_transform(texts)")},
    ),
    Case(
        "refitting a fold of those",
        "corpus.tsv",
        partial(write_corpus, n_documents=100_000),
        (
            f"{OURS}data = extract(read_training(path, options), options)",
            "encoder, _ = fit_encoder(data.take(numpy.arange(80_000)), options)\n"
            "encoder.transform(data.take(numpy.arange(80_000, 100_000)))",
        ),
        {},
    ),
]


def measure(code: tuple[str, str], path: Path, repeats: int) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    command = [sys.executable, "-c", TIMER.format(imports=code[0], work=code[1]), str(path)]
    seconds, kilobytes = min(json.loads(subprocess.check_output(command)) for _ in range(repeats))
    return seconds, kilobytes / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=2, help="0 only writes the inputs")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    heading("Input", "MB", "swarm-ray, s", "Peak MB", "Peer, s (ours / theirs)")
    for case in CASES:
        if arguments.words and not any(word in case.name for word in arguments.words):
            continue
        path = arguments.folder / case.file
        if not path.exists():
            case.write(path)
        if arguments.repeats:
            seconds, memory = measure(case.ours, path, arguments.repeats)
            peers = {
                name: measure(code, path, arguments.repeats)[0] for name, code in case.peers.items()
            }
            beside = "; ".join(
                f"{name} {took:.2f} ({seconds / took:.2f})" for name, took in peers.items()
            )
            size = path.stat().st_size / 1e6
            row(case.name, f"{size:.0f}", f"{seconds:.2f}", f"{memory:.0f}", beside)


if __name__ == "__main__":
    main()
