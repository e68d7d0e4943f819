"""From a study file to its cells."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from swarm_ray.config import Settings
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.loading import input_files, locate, located_paths, read_toml, validate
from swarm_ray.config.search import SearchOptions
from swarm_ray.config.study import AlgorithmEntry, DataEntry, StudyFile
from swarm_ray.errors import InputError
from swarm_ray.files import storage
from swarm_ray.functions import BenchmarkFunction, benchmark_function
from swarm_ray.search.population import DEFAULT_ITERATIONS
from swarm_ray.study.algorithms import StudyAlgorithm, study_algorithm

SIZE_WEIGHT = 0.01  # one fitness for all, unless the study states another
_AXES = {key: f"{key}s" for key in ("algorithm", "classifier", "regressor", "model", "seed")}
_NO_MODEL = {"model": "auto", "classifier": "auto", "regressor": None}


@dataclass(frozen=True)
class Subject:
    """A data set or a test function, with the settings that all algorithms share on it."""

    name: str
    source: str | BenchmarkFunction
    settings: Settings


@dataclass(frozen=True)
class Cell:
    subject: Subject
    algorithm: StudyAlgorithm
    learner: str  # empty on a function
    seed: int
    settings: Settings

    def exceptions(self) -> list[str]:
        return list(self.algorithm.exceptions(self.subject.settings, self.settings))

    def __str__(self) -> str:
        parts = [self.subject.name, self.algorithm.name, self.learner, f"seed {self.seed}"]
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Study:
    title: str
    text: str
    file: StudyFile
    settings: Settings
    cells: list[Cell]
    inputs: list[str]  # every file that it reads, the study file first

    @property
    def has_held_out_rows(self) -> bool:
        """In every data set."""
        return bool(self.file.data) and all(cell.settings.assess != "none" for cell in self.cells)


def files_needed(path: Path) -> list[str]:
    """Check a study, and list what a cluster needs to run it."""
    return [source for source in load_study(path).inputs if not source.startswith("example:")]


def load_study(path: Path) -> Study:
    path = path.resolve()
    values = read_toml(path)
    try:
        return _plan(validate(StudyFile, values), path)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _plan(file: StudyFile, path: Path) -> Study:
    inputs, folder = [str(path)], path.parent
    shared: dict[str, Any] = {}
    if file.functions is None:
        shared = {"population": {"size_weight": SIZE_WEIGHT}}
    if file.config:
        inputs.append(locate(file.config, folder))
        with storage.local_copy(inputs[-1]) as config:
            shared = _merge(shared, _located(read_toml(Path(config)), Path(config).parent))
    _refuse(file.settings, _AXES, "[settings]")
    shared = _merge(shared, _located(file.settings, folder))
    shared.pop("algorithm", None)  # the config file's own
    if file.learners:  # as in a run, naming one says how the target is to be read
        named = next((name for name in file.learners if name != "auto"), "auto")
        shared |= _NO_MODEL | {file.kind_of_learner: named}
    settings = validate(Settings, shared)

    subjects = [_data_subject(entry, shared, folder) for entry in file.data]
    if file.functions:
        entry = file.functions
        for shifted, dimensions, name in product(entry.shifted, entry.dimensions, entry.names):
            label = f"{'shifted ' * shifted}{name} {dimensions}"
            function = benchmark_function(name, dimensions, shifted)
            subjects.append(Subject(label, function, _with_budget(settings)))
    algorithms = [_algorithm(entry, folder, bool(file.functions)) for entry in file.algorithms]
    learners = [""] if file.functions else file.learners or [_default_learner(subjects[0].settings)]
    _refuse_twins("data set", (subject.name for subject in subjects))
    _refuse_twins("algorithm", (algorithm.name for algorithm in algorithms))
    _refuse_twins(file.kind_of_learner, learners)
    _refuse_twins("seed", file.seeds)

    cells = []
    for subject, learner, algorithm in product(subjects, learners, algorithms):
        own = _NO_MODEL | {"algorithm": algorithm.planned_as, "model": learner or "auto"}
        base = validate(Settings, _merge(subject.settings.model_dump(), algorithm.overrides | own))
        for seed in file.seeds:
            seeded = base.model_copy(update={"seed": seed})
            cells.append(Cell(subject, algorithm, learner, seed, seeded))
    for subject in subjects:
        if isinstance(subject.source, str):
            inputs += [subject.source, *input_files(subject.settings)]
    inputs += [algorithm.file for algorithm in algorithms if algorithm.file]
    title, text = file.title or path.stem, path.read_text(encoding="utf-8-sig")
    study = Study(title, text, file, settings, cells, list(dict.fromkeys(inputs)))
    _check_rank_by(study)
    return study


def _check_rank_by(study: Study) -> None:
    """Before any data is read. Which held-out figures there are then depends on the task."""
    possible = ["fitness"] if study.file.functions else ["fitness", "search_score", "size"]
    if (rank_by := study.file.rank_by) and rank_by not in possible and not study.has_held_out_rows:
        raise InputError(f"rank_by = {rank_by!r}, but this study has only {', '.join(possible)}")


def _default_learner(settings: Settings) -> str:
    """All algorithms must score subsets alike, and for most of them `auto` is a quick model."""
    name = settings.named_learner
    return settings.quick_learner if name == "auto" else name


def _data_subject(entry: DataEntry, shared: dict[str, Any], folder: Path) -> Subject:
    own = entry.model_extra or {}
    _refuse(own, _AXES | dict.fromkeys(EngineOptions.model_fields, "[settings]"), "`data`")
    settings = validate(Settings, _merge(shared, _located(own, folder)))
    if settings.assess == "auto" and not settings.test:
        # Each seed draws another hold-out, which does the work of outer folds.
        settings = settings.model_copy(update={"assess": "holdout"})
    name = entry.name or Path(entry.path.removeprefix("example:")).name.split(".")[0]
    return Subject(name, locate(entry.path, folder), _with_budget(settings))


def _algorithm(entry: AlgorithmEntry, folder: Path, continuous: bool) -> StudyAlgorithm:
    own = entry.model_extra or {}
    for_all = Settings.model_fields.keys() - SearchOptions.model_fields.keys() | {"costs"}
    _refuse(own, dict.fromkeys(for_all, "[settings]") | _AXES, "`algorithms`")
    algorithm = _located({"algorithm": entry.algorithm}, folder)["algorithm"]
    return study_algorithm(algorithm, entry.name or algorithm.rpartition(":")[2], own, continuous)


def _with_budget(settings: Settings) -> Settings:
    """Without a stated budget, everyone gets what a swarm of the stated size would use."""
    population = settings.population
    iterations = DEFAULT_ITERATIONS if population.iterations is None else population.iterations
    budget = settings.evaluations or population.size * (iterations + 1)
    return settings.model_copy(update={"evaluations": budget})


def _located(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    return {**values, **located_paths(values, folder)}


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merge(merged[key], value) if both_tables else value
    return merged


def _refuse(values: Mapping[str, Any], homes: Mapping[str, str], place: str) -> None:
    for key in values:
        if key in homes:
            raise InputError(f"{key!r} cannot be set in {place}; use {homes[key]}")


def _refuse_twins(kind: str, names: Iterable[object]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            advice = "; give each a `name`" if kind in ("data set", "algorithm") else ""
            raise InputError(f"the {kind} {name!r} is listed {count} times{advice}")
