"""Reading and vectorising, each beside a library that does only that.

    python -m benchmarks.loading FOLDER [WORD...]
    python -m benchmarks.loading FOLDER --capped

Generated inputs are kept in FOLDER (about 2.5 GB). WORDs pick the cases whose names hold them.
Every timing is a fresh process; the table gives the best of `--repeats`.

`--capped` instead runs the commands on files four times as large as `ulimit -v` lets them use. It
takes a few minutes, and 5.6 GB of disk until it ends.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.markdown import heading, row

GROUP = 20_000  # rows written at a time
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


def write_parquet(path: Path, n_rows: int, n_columns: int) -> None:
    """Unpacked, so that the file is as large as its numbers. One class is rare."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    chance = np.random.default_rng(0)
    names = [*(f"f{number}" for number in range(n_columns)), "class"]
    schema = pa.schema([*((name, pa.float64()) for name in names[:-1]), ("class", pa.int64())])
    with ParquetWriter(path, schema, compression="none", use_dictionary=False) as file:
        for _ in range(n_rows // GROUP):
            columns = chance.random((n_columns, GROUP))
            file.write_table(pa.table([*columns, classes_of(*columns[:2])], schema=schema))


def write_digits(path: Path, n_rows: int, n_columns: int) -> None:
    """A CSV file like that, with 14 decimals. Its bytes are drawn, since spelling takes minutes."""
    chance = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(",".join([*(f"f{n}" for n in range(n_columns)), "class\n"]).encode())
        for _ in range(n_rows // GROUP):
            cells = chance.integers(ord("0"), ord("9") + 1, (GROUP, n_columns, 17), np.uint8)
            cells[:, :, [0, 1, 16]] = list(b"0.,")
            labels = classes_of(*((cells[:, :2, 2].T - ord("0") + 0.5) / 10)) + ord("0")
            ends = np.column_stack([labels, np.full(GROUP, ord("\n"))]).astype(np.uint8)
            file.write(np.hstack([cells.reshape(GROUP, -1), ends]).data)


def classes_of(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    labels = (first + second > 1).astype(np.int64)
    labels[0] = 2
    return labels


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
    Case(
        "long Parquet, 1,000,000 x 50",
        "long.parquet",
        partial(write_parquet, n_rows=1_000_000, n_columns=50),
        READ,
        {"pyarrow": ("from pyarrow.parquet import read_table", "read_table(path)")},
    ),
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
        "reading and encoding 500,000",
        "large-corpus.tsv",
        partial(write_corpus, n_documents=500_000),
        (OURS, "fit_encoder(read_training(path, options), options)"),
        {},
    ),
    Case(
        "refitting a fold of 100,000",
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


def capped(limit: int, *arguments: object) -> tuple[str, str]:
    """Processor seconds and peak MB of a command that may use `limit` bytes of addresses."""
    command = [sys.executable, "-m", "swarm_ray", *map(str, arguments)]
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (limit, limit))
    with subprocess.Popen(command, preexec_fn=cap, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return f"{usage.ru_utime + usage.ru_stime:.0f}", f"{usage.ru_maxrss / 1000:.0f}"


def beyond_memory(folder: Path) -> None:
    heading("Command", "File, MB", "Cap, MB", "Rows used", "Processor s", "Peak MB")
    for kind, write, n_rows in (
        ("Parquet", write_parquet, 7_000_000),
        ("CSV", write_digits, 3_300_000),
    ):
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            data, run, out = (Path(temporary, name) for name in ("data", "run", "out.csv"))
            write(data, n_rows, 100)
            size = data.stat().st_size
            sizes = f"{size / 1e6:,.0f}", f"{size / 4e6:,.0f}"
            cost = capped(size // 4, "run", data, "--max-features", 4, "--out", run, "--quiet")
            used = json.loads((run / "result.json").read_text())["data"]["rows"]
            row(f"run, {kind}", *sizes, f"{used:,} of {n_rows:,}", *cost)
            for command in ("predict", "transform"):
                cost = capped(size // 4, command, run, data, "--out", out)
                with out.open("rb") as lines:
                    row(f"{command}, {kind}", *sizes, f"{sum(1 for _ in lines) - 1:,}", *cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=2, help="0 only writes the inputs")
    parser.add_argument("--capped", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.capped:
        beyond_memory(arguments.folder)
        return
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
