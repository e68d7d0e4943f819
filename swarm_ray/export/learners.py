"""Each learner's `predict`, as operators on its saved arrays.

A learner has one function in `_LEARNERS`. It takes the prepared values, float64 (rows, columns).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.export.columns import filled
from swarm_ray.export.graph import FLOAT, ML, Tensor
from swarm_ray.export.precision import float32_thresholds
from swarm_ray.learners.base import State
from swarm_ray.learners.calibration import SMALLEST_PROBABILITY
from swarm_ray.learners.empty_rows import as_scores
from swarm_ray.learners.fitted import under
from swarm_ray.learners.linear.model import ABSENT
from swarm_ray.matrix import checked_csr


class Answer(NamedTuple):
    scores: Tensor  # float64 (rows, outputs), as in `Prediction`
    votes: Tensor | None = None  # what the predicted class has most of, if not `scores`


def predict(values: Tensor, state: State, sparse: bool) -> Answer:
    """As `FittedLearner.predict`, for that learner's `state`."""
    prepared = values
    if state["is_scaled"] and sparse:
        prepared = _unit_rows(values)
    elif state["is_scaled"]:
        prepared = (filled(values, state["center"]) - state["center"]) * state["scale"]
    name, model = str(state["name"]), under("model.", state)
    answer = _blend(values, model, sparse) if name == "auto" else _LEARNERS[name](prepared, model)
    if not len(shares := state["empty_shares"]):
        return answer
    is_empty = _is_zero(values)
    scores = as_scores(shares, bool(state["has_probabilities"]) or len(shares) == 1)
    return Answer(
        is_empty.where(scores, answer.scores), answer.votes and is_empty.where(shares, answer.votes)
    )


def _is_zero(values: Tensor) -> Tensor:
    return values.squared_length(1).op("Equal", 0.0)


def _unit_rows(values: Tensor) -> Tensor:
    return values / _is_zero(values).where(1.0, values.squared_length(1).op("Sqrt"))


def _stored_rows(model: State, key: str) -> Any:
    return model[key] if key in model else checked_csr(model, model["shape"])


def _blend(values: Tensor, model: State, sparse: bool) -> Answer:
    log_shares, terms = model["log_shares"], []
    for number, (slope, second) in enumerate(model["calibrations"]):
        member = under(f"{number}.", model)
        scores = predict(values, member, sparse).scores
        if not len(log_shares):
            calibrated = scores * slope + second
        elif member["has_probabilities"]:
            logits = (scores + SMALLEST_PROBABILITY).op("Log")
            calibrated = (logits * slope + second * log_shares).softmax()
        else:
            calibrated = (scores.op("Max", -30.0) * slope + second * log_shares).softmax()
        terms.append(calibrated * model["weights"][number])
    return Answer(sum(terms[1:], terms[0]))


def _ridge(values: Tensor, model: State) -> Answer:
    return Answer(values @ model["weights"] + model["intercepts"])


def _linear(values: Tensor, model: State) -> Answer:
    outputs, present = _ridge(values, model).scores, model["present"]
    if len(model["intercepts"]) < len(present):
        outputs *= [0.0, 1.0] if model["probabilities"] else [-1.0, 1.0]
    scores = outputs * present.astype(float) + np.where(present, 0, ABSENT)
    return Answer(scores.softmax() if model["probabilities"] else scores)


def _bayes(values: Tensor, model: State) -> Answer:
    if "log_rates" in model:
        counts = values.op("Max", 0.0)
        if len(model["signed"]):
            negative = (counts - values).take(model["signed"], axis=1)
            counts = values.graph.join([counts, negative])
        likelihoods = counts @ model["log_rates"].T
    else:
        variances = model["variances"]
        distances = [
            ((values - means) / np.sqrt(own)).squared_length(1)
            for means, own in zip(model["means"], variances, strict=True)
        ]
        likelihoods = (values.graph.join(distances) + np.log(variances).sum(axis=1)) * -0.5
    return Answer((likelihoods + np.maximum(model["log_priors"], ABSENT)).softmax())


def _svm(values: Tensor, model: State) -> Answer:
    graph, present, gamma = values.graph, model["present"], float(model["gamma"])
    vectors = graph.constant(_stored_rows(model, "vectors").T)
    distances = values.squared_length(1) + vectors.squared_length(0) - (values @ vectors) * 2.0
    kernel = (distances * -gamma).op("Exp") if gamma else distances * -0.5
    by_class = [
        kernel.take(own, axis=1) @ model["alpha"][:, own].T
        if len(own)
        else kernel.take([0] * len(present), axis=1) * 0.0
        for own in map(np.arange, model["class_start"][:-1], model["class_start"][1:])
    ]
    sums = graph.join([each.expand(1) for each in by_class])
    # (rows, a, b): above 0 where class a beats class b. The later class wins a tie.
    met, later = np.outer(present, present), np.tri(len(present), k=-1)
    decisions = (sums - sums.op("Transpose", perm=[0, 2, 1]) + model["bias"]) * met.astype(float)
    wins = decisions.op("Equal", 0.0).where(later * met, decisions.op("Greater", 0.0).cast())
    votes = wins.sum(2, keepdims=False) - (~present).astype(float)
    confidence = decisions.sum(2, keepdims=False)
    if len(present) == 2:
        return Answer(confidence, votes)
    return Answer(votes + confidence / ((confidence.op("Abs") + 1.0) * 3.0), votes)


def _knn(values: Tensor, model: State) -> Answer:
    graph, y, metric = values.graph, model["y"], str(model["metric"])
    known = graph.constant(_stored_rows(model, "values"))
    if metric == "cosine":
        values, known = map(_directions, (values, known))
    known = known.op("Transpose")

    def vote(row: Tensor) -> Tensor:
        gaps = known - row.expand(1)
        sizes = gaps.op("Abs") if metric == "manhattan" else gaps * gaps
        # As in `predict`, distances that are equal in float32 tie, and the earlier row wins.
        distances = sizes.sum(0, keepdims=False).cast(FLOAT)
        k = min(int(model["neighbors"]), len(y))
        nearest, rows = graph.ops(2, "TopK", distances, [k], largest=0)
        weights = graph.constant(model.get("row_weights", np.ones(len(y)))).take(rows, axis=0)
        if model["weights"] == "distance":
            closeness = _closeness(nearest.cast())
            weights *= closeness.op("Sqrt") if metric == "euclidean" else closeness
        ballots = graph.constant(y).take(rows, axis=0).expand(1)
        if n_classes := int(model["n_classes"]):
            ballots = ballots.op("Equal", np.arange(n_classes)).cast()
        return (ballots * weights.expand(1)).sum(0, keepdims=False) / weights.sum(0)

    # Row by row, since all the differences at once would be rows x training rows x columns.
    return Answer(graph.for_each_row(values, vote))


def _directions(values: Tensor) -> Tensor:
    """Half their squared distance is the cosine distance. A zero row has an axis of its own."""
    return values.graph.join([_unit_rows(values), _is_zero(values).cast()])


def _closeness(distances: Tensor) -> Tensor:
    """Relative to the first, the nearest. If some are at distance zero, only they count."""
    return distances.op("Equal", 0.0).where(1.0, distances.take([0], axis=0) / distances)


def _boosting(values: Tensor, model: State) -> Answer:
    roots, is_leaf, n_outputs = model["roots"], model["column"] < 0, len(model["baseline"])
    nodes = np.arange(len(is_leaf))
    tree = np.searchsorted(roots, nodes, side="right") - 1
    first = roots[tree]
    arrays = {
        "nodes_treeids": tree,
        "nodes_nodeids": nodes - first,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": np.maximum(model["column"], 0),
        "nodes_values": float32_thresholds(np.where(is_leaf, 0, model["threshold"])),
        "nodes_missing_value_tracks_true": model["missing_left"].astype(int),
        "nodes_truenodeids": np.where(is_leaf, 0, model["left"] - first),
        "nodes_falsenodeids": np.where(is_leaf, 0, model["right"] - first),
        "target_treeids": tree[is_leaf],
        "target_nodeids": (nodes - first)[is_leaf],
        "target_ids": tree[is_leaf] % n_outputs,
        "target_weights": model["value"][is_leaf],
    }
    lists = {name: array.tolist() for name, array in arrays.items()}
    leaves = values.cast(FLOAT).op("TreeEnsembleRegressor", domain=ML, n_targets=n_outputs, **lists)
    scores = leaves.cast() + model["baseline"]  # in float64, for quantities far from zero
    if model["n_classes"] == 2:
        scores *= [0.0, 1.0]
    return Answer(scores.softmax() if model["n_classes"] else scores)


_LEARNERS: dict[str, Callable[[Tensor, State], Answer]] = {
    "boosting": _boosting,
    "knn": _knn,
    "linear-svm": _linear,
    "logistic": _linear,
    "nb": _bayes,
    "ridge": _ridge,
    "svm": _svm,
}
