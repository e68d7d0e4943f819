"""The SQL file: one query that DuckDB, SQLite and PostgreSQL all run as it is."""

from collections import Counter

from swarm_ray import __version__
from swarm_ray.errors import InputError, listed
from swarm_ray.export.description import describe
from swarm_ray.export.sql.graph import SqlGraph, UnknownOperator
from swarm_ray.learners.fitted import FittedLearner
from swarm_ray.procedure.predictor import Predictor

_HEADER = f"""\
-- A model from swarm-ray {__version__}, for DuckDB, SQLite (from 3.38) and PostgreSQL.
-- For each row of the table or view "data", it gives what `swarm-ray predict --scores` does.
-- step_0 names the columns that it needs, with single spaces. They may be typed, or hold text:
--   Numbers have the decimal mark and the unit of the training data: 1234.5, $1,234.50, 12%.
--     Any other text among numbers counts as missing.
--   Dates are written in digits: 2024-03-01 14:30:00+01, 20240301, a Unix time, or 01/03/2024
--     with day and month in the order of the training data.
--   Durations are seconds, or are written like 36:15:00, 2 days 03:00:00 or 1h 30m.
--     A count of nanoseconds, as pandas may write, must be converted first.
--   A row with a date or a duration in another form gets NULL as its prediction.
--   Outside ASCII, a level must be written as in the training data, or all in one case.
--   In words, an accent must be part of its letter, and a letter that is not Latin, Greek or
--     Cyrillic counts only if one of the model's own words has it.
-- Each LIMIT is too large to drop a row. It only stops the database from merging the steps.
"""


def build_query(predictor: Predictor, fitted: FittedLearner) -> str:
    _check_columns(predictor)
    graph = SqlGraph(predictor.schema)
    try:
        tensors = describe(graph, predictor, fitted)
    except UnknownOperator:
        raise InputError(
            f"SQL cannot hold this run's {fitted.name} model; export it as .onnx, "
            f"or run again with --model auto or --model {predictor.task.linear_learner}"
        ) from None
    names = ["prediction", *predictor.task.score_names(fitted.has_probabilities)]
    values = [value for tensor in tensors if tensor for value in graph.output(tensor)]
    outputs = list(zip(names, values, strict=True))
    if id_column := predictor.schema.id_column:
        outputs.insert(0, (id_column, graph.query.column(id_column)))
    return _HEADER + graph.query.select(outputs)


def _check_columns(predictor: Predictor) -> None:
    schema, needed = predictor.schema, predictor.encoder.source_columns
    if extracted := sorted(set(needed) - schema.whole_columns):
        raise InputError(
            f"SQL cannot compute the terms or textures of {listed(extracted)}; export the model as "
            ".onnx, or run again on a table, without --text or with --ignore for such a column"
        )
    spellings = Counter(map(str.lower, schema.names))
    if twins := [name for name in needed if spellings[name.lower()] > 1]:
        raise InputError(
            f"SQL cannot tell {twins[0]!r} from a column whose name differs only in case; "
            "rename one of them, and run again"
        )
