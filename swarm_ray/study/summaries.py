"""The tables of a study that describe each data set."""

from collections.abc import Iterator

import numpy as np

from swarm_ray.study.measures import Measure, held_out_measure
from swarm_ray.study.results import Results
from swarm_ray.study.statistics import without_noise
from swarm_ray.study.table import Best, ResultTable

_PER_CLASS = {"precision": "precision", "recall": "recall", "f1": "F1"}
_STYLES = {"size": ",.1f", "evaluations": ",.0f", "seconds": ".2f"}


def heading(text: str, learner: str) -> str:
    return text[0].upper() + text[1:] + (f" ({learner})" if learner else "")


def footnotes(results: Results) -> list[str]:
    return [f"† {name} {'; '.join(texts)}." for name, texts in results.exceptions.items()]


def spread_table(results: Results, learner: str) -> ResultTable:
    """Best, worst, mean and standard deviation over the seeds."""
    measure, rows = results.measure, []
    sign, style = 1 if measure.lower_is_better else -1, _style(results, measure)
    for subject in results.subjects:
        groups = {name: measure.values(each) for name, each in results.groups(subject, learner)}
        means = without_noise(np.array([sign * each.mean() for each in groups.values()]))
        for (algorithm, by_seed), cost in zip(groups.items(), means, strict=True):
            values = sign * np.sort(sign * by_seed)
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
    return _by_subject(results, heading(measure.name, learner), columns, rows)


def cost_table(results: Results, learner: str) -> ResultTable:
    """The search's own score beside the held-out one, the size and the time."""
    measures, task = results.measures, results.task
    columns = [measures["fitness"]]
    if task:
        held_out = results.measure
        if not held_out.is_held_out:
            held_out = held_out_measure(results.study, task)
        columns += [measures["search_score"], held_out, measures["size"]]
    columns += [measures["evaluations"], measures["seconds"]]
    shown = [each for each in columns if not np.isnan(each.values(results.records)).all()]
    rows = [
        [subject, results.label(algorithm)]
        + [_show(each.values(records).mean(), _style(results, each)) for each in shown]
        for subject in results.subjects
        for algorithm, records in results.groups(subject, learner)
    ]
    names = [heading(each.name, "") for each in shown]
    return _by_subject(results, heading("means over the seeds", learner), names, rows)


def class_tables(results: Results, subject: str, learner: str) -> Iterator[ResultTable]:
    """Held-out precision, recall and F1 of each class, as means over the seeds."""
    if not (results.task and results.task.n_classes):
        return
    groups = dict(results.groups(subject, learner))
    for assessor in results.assessed_with(subject, learner):
        scores = [[record["held_out"][assessor] for record in each] for each in groups.values()]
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
        title = f"{subject} by class (searched with {learner}, assessed with {assessor})"
        yield ResultTable(title, ["Class", *header], rows, 1, footnotes(results))


def _by_subject(
    results: Results, title: str, columns: list[str], rows: list[list[str]]
) -> ResultTable:
    header = ["Function" if results.study.file.functions else "Data", "Algorithm", *columns]
    return ResultTable(title, header, rows, 2, footnotes(results), is_grouped=True)


def _show(number: float | np.floating, style: str) -> str:
    return "–" if np.isnan(number) else format(number, style)


def _style(results: Results, measure: Measure) -> str:
    if measure.key == "fitness":
        return ".3e" if results.study.file.functions else ".4f"
    # An error is in the target's own unit, so it may be of any size.
    return _STYLES.get(measure.key, ",.6g" if measure.lower_is_better else ".4f")
