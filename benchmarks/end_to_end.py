"""Whole runs of 3,000 evaluations on one core, start-up included, beside the two peers.

A peer is stopped after `--seconds`, and its time per scored subset is scaled to the subsets that
it scores in a whole run. sklearn-genetic-opt caches, so that number is counted first, in a cheap
run that is not timed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

from benchmarks.datasets import NUMERIC_TABLES, load_table, table_path
from benchmarks.markdown import heading, row

EVALUATIONS = 3000
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def timed(*command):
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=ONE_THREAD, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, done.stdout


def ours(table):
    options = f"--algorithm ga --classifier knn --evaluations {EVALUATIONS} --assess none"
    options += " --backend inline --json"
    with tempfile.TemporaryDirectory() as out:
        command = (sys.executable, "-m", "swarm_ray", "run", table_path(table), "--out", out)
        seconds, printed = timed(*command, *options.split())
    assert json.loads(printed)["search"]["evaluations"] == EVALUATIONS
    return seconds


def ask_peer(python, *arguments):
    command = (python, "-m", "benchmarks.peers", *arguments, "--evaluations", EVALUATIONS)
    seconds, printed = timed(*command)
    return seconds, json.loads(printed.splitlines()[-1])


def whole_run(python, peer, table, limit, subsets):
    seconds, fit = ask_peer(python, peer, table, "--seconds", limit)
    return seconds if fit["finished"] else seconds + fit["seconds"] * (subsets / fit["scored"] - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="one with sklearn-genetic-opt, mafese and pandas")
    parser.add_argument("--tables", nargs="+", default=NUMERIC_TABLES)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--counts", type=Path, help="a JSON file that keeps the counted subsets")
    parser.add_argument("--count-only", action="store_true")
    arguments = parser.parse_args()
    python, kept = arguments.python, arguments.counts
    counts = json.loads(kept.read_text()) if kept and kept.exists() else {}
    for table in [table for table in arguments.tables if table not in counts]:
        counts[table] = EVALUATIONS  # on hundreds of features it never asks twice
        if load_table(table)[0].shape[1] < 500:
            counts[table] = ask_peer(python, "genetic", table, "--count")[1]["scored"]
        if kept:
            kept.write_text(json.dumps(counts))
    if arguments.count_only:
        return
    heading("Table", "swarm-ray", "sklearn-genetic-opt", "Ratio", "MAFESE", "Ratio")
    ratios = []
    for table in arguments.tables:
        own = ours(table)
        genetic = whole_run(python, "genetic", table, arguments.seconds, counts[table])
        mafese = whole_run(python, "mafese", table, arguments.seconds / 2, EVALUATIONS)
        ratios.append((genetic / own, mafese / own))
        figures = (
            f"{genetic:.0f} s",
            f"{genetic / own:.1f}x",
            f"{mafese:.1f} s",
            f"{mafese / own:.1f}x",
        )
        row(table, f"{own:.2f} s", *figures)
    means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
    row("**geometric mean**", "", "", f"**{means[0]:.1f}x**", "", f"**{means[1]:.1f}x**")


if __name__ == "__main__":
    main()
