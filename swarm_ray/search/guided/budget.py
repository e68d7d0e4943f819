"""`guided` where features have prices: forward selection, and a population that improves on it.

Each generation scores one batch: the next step of forward selection, filled up with children of the
best subsets so far. So workers have a wide batch even when few features are still affordable.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from swarm_ray.config.search import SearchOptions
from swarm_ray.core.cost import sizes
from swarm_ray.core.objective import Scores
from swarm_ray.core.plan import ROWS_WITH_LITTLE_BIAS, budget_moves, generation_size
from swarm_ray.search.base import Rounds, RoundSearch
from swarm_ray.search.front import Front, Point
from swarm_ray.search.guided.breeding import Breeder
from swarm_ray.search.guided.effort import ladder
from swarm_ray.search.guided.fitness import Fitness, paired_errors
from swarm_ray.search.guided.space import GuidedSpace, earliest_places
from swarm_ray.search.guided.steps import WARY_ERRORS
from swarm_ray.search.guided.vote import consensus, votes_for
from swarm_ray.search.space import SubsetSpace

POOL = 100  # features that steps and children may add
MOST_STEPS = 30  # of forward selection. A larger subset comes from a ranking
USUAL_STEPS = 10  # to plan by
PARENTS, MOST_VOTERS = 30, 1000
QUORUM = 0.2  # of the votes. It is low, as money that is left over gains nothing
TRIES = 10  # for each child that is wanted. When they give no new subset, the search is over

Batch = dict[frozenset[int], np.ndarray]  # subsets of the free features, each only once


@dataclass(frozen=True)
class Member:
    """A scored subset."""

    features: np.ndarray  # positions among the free ones
    point: Point


class BudgetSearch(RoundSearch):
    def __init__(self, options: SearchOptions, space: SubsetSpace) -> None:
        self.space, self.cost = space, space.cost
        self._fitness = Fitness.for_space(options.guided, space)
        self._members: dict[frozenset[int], Member] = {}
        self._answer: Point | None = None
        self._limit = options.evaluations or np.inf
        relative_time = space.relative_time if isinstance(space, GuidedSpace) else 1
        moves, self._usual_moves = options.guided.moves, budget_moves(relative_time)
        if moves is None:
            moves = options.evaluations or self._usual_moves
        self._moves = moves

        # Rankings know what a feature is worth, but not what it costs, so each place has a twin.
        place = earliest_places(space.free_rankings, space.dimensions)
        for_the_money = (1 + place) * space.free_cost.shares()
        orders = [np.argsort(key, kind="stable") for key in (place, for_the_money)]
        cuts = ladder(max(space.fewest, 1), max(space.room, 1), np.inf)[::-1]
        bought = [space.within_limits(order) for order in orders]
        self._start = [space.within_limits(each[:size]) for size in cuts for each in bought]
        pool = self._pool(orders, int(min(POOL, max(self._limit / USUAL_STEPS, USUAL_STEPS))))
        self._breeder = Breeder(space, pool, np.random.default_rng(options.seed))
        self._width = generation_size(moves, len(self._breeder.moves))
        self._votes = self._fitness.n_rows < ROWS_WITH_LITTLE_BIAS * space.dimensions
        steps = min(space.room, USUAL_STEPS) * max(len(self._breeder.moves), self._width)
        self.planned_evaluations = max(int(min(steps + moves, self._limit)), 1)

    def fitness(self, candidates: np.ndarray, scores: Scores) -> np.ndarray:
        return self._fitness.of(sizes(candidates), scores)

    def choose(self, front: Front) -> Point:
        return self._answer or front.best

    def rounds(self) -> Rounds:
        yield from self._select_forward()
        end = min(len(self._members) + self._moves, self._limit - self._votes)
        usual_end = len(self._members) + self._usual_moves
        while True:
            is_wary = len(self._members) > usual_end
            elected = [self._elect()] if self._votes else []
            batch = self._unseen(elected)
            batch |= self._children(int(min(self._width, end - len(self._members))), batch)
            yield from self._score(batch)
            for subset in elected:
                self._settle_on(self._members[frozenset(subset.tolist())].point, is_wary)
            if len(batch) <= len(elected):
                return

    def _pool(self, orders: list[np.ndarray], count: int) -> np.ndarray:
        """The first features of these orders, in turns, that the budget could pay for."""
        pool: dict[int, None] = {}
        for feature in np.column_stack(orders).reshape(-1, 1):
            if len(pool) < count and len(self.space.free_cost.affordable(feature)):
                pool[int(feature[0])] = None
        return np.array(list(pool), np.intp)

    def _select_forward(self) -> Rounds:
        """Add the feature or the panel that gains most for its cost, for as long as one gains."""
        cost, bought = self.space.free_cost, np.empty(0, np.intp)
        batch = self._unseen(self._start if self.space.fewest else [*self._start, bought])
        for _ in range(MOST_STEPS):
            steps = [cost.affordable(np.append(bought, move)) for move in self._breeder.moves]
            steps = [step for step in steps if len(step) > len(bought)]
            batch |= self._unseen(map(self.space.within_limits, steps))
            if batch and self._moves:
                batch |= self._children(self._width, batch)
            yield from self._score(batch)
            gains, batch = np.array(list(map(self._fitness_of, steps))), {}
            if np.isnan(gains).all():
                return
            # An empty subset has no score, so the worst single feature stands in for it.
            is_empty = self.space.fewest and not len(bought)
            gains -= np.nanmin(gains) if is_empty else np.nan_to_num(self._fitness_of(bought))
            extra = np.array(list(map(cost.total, steps))) - cost.total(bought)
            best = np.nanargmax(gains / np.maximum(extra, 1e-9 * extra.max() or 1))
            if gains[best] <= 0 and not is_empty:
                return
            bought = steps[best]

    def _fitness_of(self, features: np.ndarray) -> float:
        """Too few features for `min_features` were scored together with the cheapest others."""
        return self._members[frozenset(self.space.within_limits(features).tolist())].point.fitness

    def _ranked(self) -> list[Member]:
        """The best first, and last those without a score."""
        members = list(self._members.values())
        order = np.argsort([-each.point.fitness for each in members], kind="stable")
        return [members[at] for at in order]

    def _elect(self) -> np.ndarray:
        """The features that the subsets near the best agree on. The best is only the luckiest."""
        voters = self._ranked()[:MOST_VOTERS]
        fitnesses = np.nan_to_num([each.point.fitness for each in voters], nan=-1e9)
        votes = votes_for(fitnesses, float(self._fitness.standard_error(fitnesses[0])))
        bits = self._bits([each.features for each in voters])
        joined = consensus(bits, votes, np.arange(bits.shape[1]), self.space.free_cost, QUORUM)
        return self.space.within_limits(np.flatnonzero(joined))

    def _settle_on(self, elected: Point, is_wary: bool) -> None:
        """A vote can drop all of a correlated group, so its subset must be near the best."""
        best = self._ranked()[0].point
        is_near = elected.fitness >= best.fitness - self._fitness.standard_error(best.fitness)
        new = elected if is_near else best
        if is_wary and self._answer:  # a lucky gain comes from few of the folds
            both = np.array([(each.folds, each.smooth_folds) for each in (self._answer, new)])
            leads = np.diff(self._fitness.by_fold(Scores(both)), axis=0)
            if leads.mean() <= WARY_ERRORS * paired_errors(leads)[0]:
                return
        self._answer = None if np.isnan(new.fitness) else new

    def _children(self, count: int, taken: Batch) -> Batch:
        """New subsets that bring those already `taken` up to `count`."""
        children: Batch = {}
        if count > len(taken):
            parents = [each.features for each in self._ranked()[:PARENTS]] or self._start
            for child in islice(self._breeder.children(parents), TRIES * count):
                children |= {key: child for key in self._unseen([child]) if key not in taken}
                if len(taken) + len(children) == count:
                    break
        return children

    def _unseen(self, subsets: Iterable[np.ndarray]) -> Batch:
        keyed = {frozenset(subset.tolist()): subset for subset in subsets}
        return {key: subset for key, subset in keyed.items() if key not in self._members}

    def _bits(self, subsets: Collection[np.ndarray]) -> np.ndarray:
        bits = np.zeros((len(subsets), self.space.dimensions), bool)
        for row, features in zip(bits, subsets, strict=True):
            row[features] = True
        return bits

    def _score(self, batch: Batch) -> Rounds:
        if batch:
            masks = self.space.masks(self._bits(batch.values()))
            scores = yield masks
            self.generation += 1
            points = map(Point.of, masks, self.fitness(masks, scores), scores.values)
            self._members |= zip(batch, map(Member, batch.values(), points), strict=True)
