"""A plain ask and tell loop, and problems whose answers are known."""

import math
from dataclasses import dataclass, field

import numpy as np

from swarm_ray.config.search import SearchOptions
from swarm_ray.core.cost import Cost
from swarm_ray.core.objective import Scores
from swarm_ray.search import Front, SubsetSpace, make_search


def as_scores(values, folds=1):
    return Scores(np.tile(np.asarray(values, float)[:, None, None], (1, 2, folds)))


class Planted:
    """A few features add to the score, and every other takes a little away."""

    def __init__(self, n_features, n_useful, seed=0):
        rng = np.random.default_rng(seed)
        self.useful = np.sort(rng.choice(n_features, n_useful, replace=False))
        self.weights = np.full(n_features, -0.3 / n_features)
        self.weights[self.useful] = 0.6 / n_useful
        # A ranking that is right about half of the useful features.
        fitness = rng.random(n_features)
        fitness[self.useful[::2]] += 1
        self.ranking = np.argsort(-fitness)

    def __call__(self, masks):
        return 0.35 + np.array([self.weights[mask].sum() for mask in masks])

    def space(self, max_features=None, prices=None, **limits):
        return SubsetSpace(
            len(self.weights),
            Cost(max_features or math.inf, prices),
            rankings={"filter": self.ranking},
            class_counts=np.array([2000, 2000]),
            **limits,
        )


@dataclass
class Trace:
    search: object
    front: Front
    batches: list = field(default_factory=list)
    generations: list = field(default_factory=list)

    @property
    def asked(self):
        return np.concatenate(self.batches)

    @property
    def chosen(self):
        return self.search.choose(self.front)


def start(space, **settings):
    return make_search(SearchOptions(**settings), space)


def drive(score, space, **settings):
    search = start(space, **settings)
    trace, left = Trace(search, Front(search.cost)), settings.get("evaluations", np.inf)
    while left > 0 and len(batch := search.ask()):
        scores = as_scores(score(batch), folds=10)
        trace.batches.append(batch)
        trace.generations.append(search.generation)
        trace.front.add(batch, scores, search.fitness(batch, scores))
        search.tell(scores)
        left -= len(batch)
    search.close()
    return trace


def step(search, score):
    """One ask and tell. `score` is a function, or one value for every candidate."""
    batch = search.ask()
    search.tell(as_scores(score(batch) if callable(score) else np.full(len(batch), score)))
    return batch
