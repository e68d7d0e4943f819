"""The tables of a study that describe each data set."""

from collections.abc import Iterator

import numpy as np

from swarm_ray.study.results import HELD_OUT, LOWER_IS_BETTER, MEASURES, Results, mean, value
from swarm_ray.study.statistics import without_noise
from swarm_ray.study.table import Best, Table

_PER_CLASS = {"precision": "precision", "recall": "recall", "f1": "F1"}


def heading(text: str, classifier: str) -> str:
    return text[0].upper() + text[1:] + (f" ({classifier})" if classifier else "")


def footnotes(results: Results) -> list[str]:
    return [f"† {name} {'; '.join(texts)}." for name, texts in results.exceptions.items()]


def spread_table(results: Results, classifier: str) -> Table:
    """Best, worst, mean and standard deviation over the seeds."""
    measure, rows = results.measure, []
    sign = 1 if measure in LOWER_IS_BETTER else -1
    style = ".3e" if results.study.file.functions else ".1f" if measure == "size" else ".4f"
    for subject in results.subjects:
        groups = dict(results.groups(subject, classifier))
        means = without_noise(np.array([sign * mean(each, measure) for each in groups.values()]))
        for (algorithm, records), cost in zip(groups.items(), means, strict=True):
            values = sorted((value(record, measure) for record in records), reverse=sign < 0)
            average = _show(np.mean(values), style)
            rows.append(
                [
                    subject,
                    results.label(algorithm),
                    str(len(values)),
                    _show(values[0], style),
                    _show(values[-1], style),
                    Best(average) if cost == means.min() and len(means) > 1 else average,
                    _show(np.std(values, ddof=1) if len(values) > 1 else np.nan, style),
                ]
            )
    columns = ["Runs", "Best", "Worst", "Mean", "SD"]
    return _by_subject(results, heading(MEASURES[measure], classifier), columns, rows)


def cost_table(results: Results, classifier: str) -> Table:
    """The search's own score beside the held-out one, the size and the time."""
    held_out = results.measure if results.measure in HELD_OUT else "accuracy"
    columns = {
        "fitness": ("Fitness", ".3e" if results.study.file.functions else ".4f"),
        "search_score": ("Search score", ".4f"),
        held_out: (heading(HELD_OUT[held_out], ""), ".4f"),
        "size": ("Size", ",.1f"),
        "evaluations": ("Evaluations", ",.0f"),
        "seconds": ("Seconds", ".2f"),
    }
    shown = [key for key in columns if any(value(r, key) is not None for r in results.records)]
    rows = [
        [subject, results.label(algorithm)]
        + [_show(mean(records, key), columns[key][1]) for key in shown]
        for subject in results.subjects
        for algorithm, records in results.groups(subject, classifier)
    ]
    names = [columns[key][0] for key in shown]
    return _by_subject(results, heading("means over the seeds", classifier), names, rows)


def class_tables(results: Results, subject: str, classifier: str) -> Iterator[Table]:
    """Held-out precision, recall and F1 of each class, as means over the seeds."""
    groups = dict(results.groups(subject, classifier))
    for judge in results.judges(subject, classifier):
        scores = [[record["held_out"][judge] for record in each] for each in groups.values()]
        rows = []
        for name in scores[0][0]["per_class"]:
            rows.append([name])
            for runs in scores:
                tested = [
                    run["per_class"][name] for run in runs if run["per_class"][name]["support"]
                ]
                means = (np.mean([each[key] for each in tested] or np.nan) for key in _PER_CLASS)
                rows[-1] += [_show(each, ".3f") for each in means]
        for key, name in (("micro_f1", "micro-F1"), ("macro_f1", "macro-F1")):
            figures = (_show(np.mean([run[key] for run in runs]), ".4f") for runs in scores)
            rows.append([name, *(cell for figure in figures for cell in ("", "", figure))])
        header = [
            f"{results.label(name)} {word}" for name in groups for word in _PER_CLASS.values()
        ]
        title = f"{subject} by class (searched with {classifier}, assessed with {judge})"
        yield Table(title, ["Class", *header], rows, 1, footnotes(results))


def _by_subject(results: Results, title: str, columns: list[str], rows: list[list[str]]) -> Table:
    header = ["Function" if results.study.file.functions else "Data", "Algorithm", *columns]
    return Table(title, header, rows, 2, footnotes(results), is_grouped=True)


def _show(number: float | np.floating, style: str) -> str:
    return "–" if np.isnan(number) else format(number, style)
