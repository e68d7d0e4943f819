"""`select`: the whole of `swarm-ray run`, from Python."""

import os
import warnings
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from swarm_ray.api.arguments import learner_settings, with_label_type
from swarm_ray.api.own_estimator import learner_for
from swarm_ray.api.run import Run, save_result
from swarm_ray.config import Settings
from swarm_ray.config.engine import for_n_jobs
from swarm_ray.config.loading import load_settings, locate, with_absolute_paths
from swarm_ray.data.costs import PriceList
from swarm_ray.data.events import split_structured
from swarm_ray.engine import Engine
from swarm_ray.errors import InputError
from swarm_ray.learners.estimator import fit_takes_weights
from swarm_ray.procedure.inputs import read_inputs
from swarm_ray.procedure.procedure import Procedure
from swarm_ray.procedure.result import Result
from swarm_ray.progress.display import showing_work, someone_is_watching
from swarm_ray.progress.listener import Stages
from swarm_ray.store import folder as run_folder
from swarm_ray.store.sources import local_sources
from swarm_ray.tasks.scorers import takes_weights

IN_MEMORY = "the data in memory"


def select(
    data: Any,
    y: Any = None,
    *,
    estimator: Any = None,
    test: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    costs: Any = None,
    config: str | os.PathLike[str] | None = None,
    verbose: bool | None = None,
    **settings: Any,
) -> Run:
    """Select features, score them on unseen rows, and fit a model. No file is written.

    Parameters
    ----------
    data : a path, a pandas or Polars frame, an array, a sparse matrix or a list of texts
    y : the target, unless `data` has it as a column; `target="name"` then says which. For
        survival it may be scikit-survival's structured array of events and times.
    estimator : a learner's name, or any scikit-learn classifier or regressor. By default, "auto".
    test : rows to score the result on: what `data` can be, with the target as a column, or (X, y)
    groups, sample_weight : a value for each row, in place of the `group` and `weight` columns
    costs : a file or a frame with `feature` and `cost`, and perhaps `panel` and `panel_cost`; or a
        mapping from names to costs. The setting `budget` then limits what a subset may cost.
    config : a TOML file of settings
    verbose : whether to show progress. By default, in a terminal or a notebook.
    settings : any setting, such as `max_features=8` or `knn={"neighbors": 3}`.
        `random_state` and `n_jobs` mean what they do in scikit-learn, and `scoring` may also be
        a function `(estimator, X, y)`.

    Examples
    --------
    >>> run = select("example:wine", max_features=3)
    >>> len(run.selected) <= 3, run.result["held_out"]["method"]
    (True, 'nested')
    """
    source = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    if isinstance(test, str | os.PathLike):
        settings["test"], test = os.fspath(test), None
    if isinstance(costs, str | os.PathLike):
        settings["costs"], costs = os.fspath(costs), None
    scorer = settings.pop("scoring") if callable(settings.get("scoring")) else None
    if split_structured(y) is not None:
        settings.setdefault("task", "survival")
    options = _as_settings(settings, estimator, config)
    is_shown = someone_is_watching() if verbose is None else verbose
    with showing_work(quiet=not is_shown) as listener, ExitStack() as held:
        stages = Stages(listener)
        with stages("Reading"):
            local, local_options = held.enter_context(local_sources(source or "", options))
            beside = {"y": y, "groups": groups, "sample_weight": sample_weight}
            given = {name: values for name, values in beside.items() if values is not None}
            given["takes_weights"] = _take_weights(estimator, scorer)
            inputs = read_inputs(local if source else data, local_options, test, costs, **given)
            fingerprints = inputs.fingerprints()
        name = locate(source) if source else IN_MEMORY
        inputs, own = with_label_type(inputs, data, y, scorer is not None), None
        if estimator is not None and not isinstance(estimator, str):
            own = learner_for(estimator, data, inputs, options)
        with Engine(options, None, listener.notice) as engine:
            options = with_absolute_paths(inputs.with_sample_size(options))
            procedure = Procedure(name, inputs, options, engine, stages, own, scorer)
            result = procedure.with_evidence(procedure.run())
    summary = {"format": run_folder.FORMAT, **result.summary}
    report, write = partial(_render, result), partial(_write, result, fingerprints, inputs.prices)
    return Run(result.predictor, summary, result.history, report, write, result.curve_rows.on)


def _as_settings(given: dict[str, Any], estimator: Any, config: Any) -> Settings:
    if "random_state" in given:
        given["seed"] = given.pop("random_state")
    if "n_jobs" in given:
        given |= for_n_jobs(given.pop("n_jobs"), given.get("address"))
    if estimator is not None:
        if any(map(given.get, ("model", "classifier", "regressor"))):
            raise InputError(
                "give the model as estimator, model, classifier or regressor, but only once"
            )
        given |= learner_settings(estimator, given.get("task"))
    return load_settings(config and Path(config), given)


def _take_weights(estimator: Any, scorer: Any) -> bool:
    is_named = estimator is None or isinstance(estimator, str)
    return (is_named or fit_takes_weights(estimator)) and takes_weights(scorer)


def _render(result: Result) -> str:
    from swarm_ray.report.run import render_report

    return render_report(result)


def _write(
    result: Result, fingerprints: dict[str, str], prices: PriceList | None, folder: Path
) -> None:
    source = result.summary["data"]["source"]
    run_folder.write_record(folder, source, fingerprints, result.settings, prices)
    save_result(folder, result)
    if (model := result.predictor.model) and model.fitted.state() is None:
        warnings.warn(
            "The selection, its assessment and the report are saved, but not the model: "
            "an estimator object would need a pickle. Save `run.estimator` yourself.",
            stacklevel=3,
        )
