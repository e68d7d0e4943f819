"""The files in a study's folder."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from swarm_ray import __version__
from swarm_ray.files.atomic import write_atomically
from swarm_ray.files.spreadsheet import write_csv
from swarm_ray.report.page import render
from swarm_ray.report.plots import svg
from swarm_ray.store.folder import write_json
from swarm_ray.study.curves import Progress, charts, for_page, plot
from swarm_ray.study.folder import SUMMARY
from swarm_ray.study.ranks import rank_algorithms
from swarm_ray.study.results import Results
from swarm_ray.study.summaries import class_tables, cost_table, spread_table
from swarm_ray.tasks import Classification


def write_outputs(results: Results, reused: int, folder: Path) -> dict[str, Any]:
    """Write everything anew from the records, and return what study.json holds."""
    kind = (results.task or Classification).estimator_type
    cell = ["problem", "algorithm", kind, "seed"]
    write_csv(
        folder / "results.csv", [*cell, *results.measures, "exceptions", "error"], _rows(results)
    )
    if results.study.file.data:
        write_csv(folder / "selected.csv", [*cell, "split", "feature"], _selected(results))

    ranked = [each for name in results.learners if (each := rank_algorithms(results, name))]
    tables = [table for each in ranked for table in each.tables]
    for learner in results.learners:
        tables += [spread_table(results, learner), cost_table(results, learner)]
    groups = list(product(results.subjects, results.learners))
    by_class = [table for group in groups for table in class_tables(results, *group)]
    _write_text(folder / "tables.md", [table.markdown() for table in tables + by_class])
    preamble = r"% Needs \usepackage{booktabs,longtable}"
    _write_text(folder / "tables.tex", [preamble, *(table.latex() for table in tables + by_class)])

    every_chart = [chart for group in groups for chart in charts(results, *group)]
    header = [*cell[:3], "measure", "evaluations", "mean"]
    write_csv(folder / "curves.csv", header, _curve_rows(every_chart))
    _save_plots(every_chart, results, folder / "plots")
    summary = {
        "title": results.study.title,
        "version": __version__,
        "cells": len(results.records),
        "reused": reused,
        "failures": results.failures,
        "measure": results.measure.key,
        "verdicts": [each.verdict for each in ranked],
    }
    page = render(
        "study.html",
        summary=summary,
        results=results,
        tables=tables,
        by_class=by_class,
        plots=[(chart.title, for_page(chart, results)) for chart in every_chart],
    )
    _write_text(folder / "report.html", [page])
    write_json(folder / SUMMARY, summary)
    return summary


def _cells(results: Results) -> Iterator[tuple[list[Any], Any, dict[str, Any]]]:
    for cell, record in zip(results.study.cells, results.records, strict=True):
        yield [cell.subject.name, cell.algorithm.name, cell.learner, cell.seed], cell, record


def _rows(results: Results) -> Iterator[list[Any]]:
    for names, cell, record in _cells(results):
        exceptions = "; ".join([*cell.exceptions(), *record.get("exceptions", ())])
        figures = (measure.stored(record) for measure in results.measures.values())
        yield [*names, *figures, exceptions, record.get("error")]


def _selected(results: Results) -> Iterator[list[Any]]:
    for names, _, record in _cells(results):
        for split, features in enumerate(record.get("selected", ()), start=1):
            yield from ([*names, split, feature] for feature in features)


def _curve_rows(every_chart: list[Progress]) -> Iterator[list[Any]]:
    for chart in every_chart:
        for algorithm, (spent, means) in chart.lines.items():
            for point in zip(spent, means.tolist(), strict=True):
                yield [chart.subject, algorithm, chart.learner, chart.measure, *point]


def _save_plots(every_chart: list[Progress], results: Results, folder: Path) -> None:
    for earlier in folder.glob("[0-9][0-9][0-9]-*.svg"):
        earlier.unlink()
    for number, chart in enumerate(every_chart, start=1):
        name = re.sub(r"[^a-z0-9]+", "-", f"{chart.title} {chart.measure}".lower()).strip("-")
        _write_text(folder / f"{number:03}-{name[:100]}.svg", [svg(plot(chart, results))])


def _write_text(path: Path, blocks: list[str]) -> None:
    write_atomically(path, ("\n\n".join(blocks) + "\n").encode())
