"""From a study file to its cells."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, get_args

from swarm_ray.config import Settings
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.loading import input_files, locate, located_paths, read_toml, validate
from swarm_ray.config.search import SearchOptions
from swarm_ray.config.study import AlgorithmEntry, DataEntry, Measure, StudyFile
from swarm_ray.errors import InputError
from swarm_ray.functions import BenchmarkFunction, benchmark_function
from swarm_ray.search.population import DEFAULT_ITERATIONS
from swarm_ray.store import storage
from swarm_ray.study.contenders import Contender, find_contender

SIZE_WEIGHT = 0.01  # one fitness for all, unless the study states another
_AXES = {"algorithm": "algorithms", "classifier": "classifiers", "seed": "seeds"}


@dataclass(frozen=True)
class Subject:
    """A data set or a test function, with the settings that all algorithms share on it."""

    name: str
    source: str | BenchmarkFunction
    settings: Settings


@dataclass(frozen=True)
class Cell:
    subject: Subject
    contender: Contender
    classifier: str  # empty on a function
    seed: int
    settings: Settings

    def exceptions(self) -> list[str]:
        return list(self.contender.exceptions(self.subject.settings, self.settings))

    def __str__(self) -> str:
        parts = [self.subject.name, self.contender.name, self.classifier, f"seed {self.seed}"]
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Study:
    title: str
    text: str
    file: StudyFile
    measure: str  # what ranks the algorithms
    settings: Settings
    cells: list[Cell]
    inputs: list[str]  # every file that it reads, the study file first


def files_needed(path: Path) -> list[str]:
    """Check a study, and list what a cluster needs to run it."""
    return [source for source in load_study(path).inputs if not source.startswith("example:")]


def load_study(path: Path) -> Study:
    path = path.resolve()
    values = read_toml(path)
    try:
        return _design(validate(StudyFile, values), path)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _design(file: StudyFile, path: Path) -> Study:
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
    settings = validate(Settings, shared)

    subjects = [_data_subject(entry, shared, folder) for entry in file.data]
    if file.functions:
        entry = file.functions
        for shifted, dimensions, name in product(entry.shifted, entry.dimensions, entry.names):
            label = f"{'shifted ' * shifted}{name} {dimensions}"
            function = benchmark_function(name, dimensions, shifted)
            subjects.append(Subject(label, function, _with_budget(settings)))
    contenders = [_contender(entry, folder, bool(file.functions)) for entry in file.algorithms]
    classifiers = [""] if file.functions else file.classifiers or [_default_learner(settings)]
    _refuse_twins("data set", (subject.name for subject in subjects))
    _refuse_twins("algorithm", (contender.name for contender in contenders))
    _refuse_twins("classifier", classifiers)
    _refuse_twins("seed", file.seeds)

    cells = []
    for subject, classifier, contender in product(subjects, classifiers, contenders):
        own = {"algorithm": contender.planned_as, "classifier": classifier or settings.classifier}
        base = validate(Settings, _merge(subject.settings.model_dump(), contender.overrides | own))
        for seed in file.seeds:
            seeded = base.model_copy(update={"seed": seed})
            cells.append(Cell(subject, contender, classifier, seed, seeded))
    for subject in subjects:
        if isinstance(subject.source, str):
            inputs += [subject.source, *input_files(subject.settings)]
    inputs += [contender.file for contender in contenders if contender.file]
    title, text = file.title or path.stem, path.read_text(encoding="utf-8-sig")
    measure = _measure(file, subjects, settings.scoring)
    return Study(title, text, file, measure, settings, cells, list(dict.fromkeys(inputs)))


def _default_learner(settings: Settings) -> str:
    """All algorithms must score subsets alike, and for all but `guided`, `auto` is `knn`."""
    name = settings.regressor or settings.classifier
    return "knn" if name == "auto" else name


def _measure(file: StudyFile, subjects: list[Subject], scoring: str | None) -> str:
    """Held-out rows decide if every set has them, by the measure nearest to the scoring."""
    if file.functions:
        possible = ["fitness"]
    else:
        possible = ["fitness", "search_score", "size"]
        if all(subject.settings.assess != "none" for subject in subjects):
            nearest = {"balanced_accuracy": scoring, "f1_macro": "macro_f1"}.get(scoring or "")
            possible = [nearest or "accuracy", *get_args(Measure)]
    if file.rank_by and file.rank_by not in possible:
        raise InputError(
            f"rank_by = {file.rank_by!r}, but this study has only {', '.join(possible)}"
        )
    return file.rank_by or possible[0]


def _data_subject(entry: DataEntry, shared: dict[str, Any], folder: Path) -> Subject:
    own = entry.model_extra or {}
    _refuse(own, _AXES | dict.fromkeys(EngineOptions.model_fields, "[settings]"), "`data`")
    settings = validate(Settings, _merge(shared, _located(own, folder)))
    if settings.assess == "auto" and not settings.test:
        # Each seed draws another hold-out, which does the work of outer folds.
        settings = settings.model_copy(update={"assess": "holdout"})
    name = entry.name or Path(entry.path.removeprefix("example:")).name.split(".")[0]
    return Subject(name, locate(entry.path, folder), _with_budget(settings))


def _contender(entry: AlgorithmEntry, folder: Path, continuous: bool) -> Contender:
    own = entry.model_extra or {}
    for_all = Settings.model_fields.keys() - SearchOptions.model_fields.keys()
    _refuse(own, dict.fromkeys(for_all, "[settings]") | _AXES, "`algorithms`")
    algorithm = _located({"algorithm": entry.algorithm}, folder)["algorithm"]
    return find_contender(algorithm, entry.name or algorithm.rpartition(":")[2], own, continuous)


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
