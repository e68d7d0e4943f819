"""The best features for the money: python -m benchmarks.budget [PART]...

Parts: rivals, exhaustive, and on request ablation. Prices are made up: each feature, and each panel
of five, has a log-normal one. A budget of 10 buys about ten cheap features.
"""

import sys
import time
from dataclasses import replace
from itertools import product

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks import datasets, problems, rivals
from benchmarks.markdown import heading, row
from swarm_ray.config import Settings
from swarm_ray.core.cost import Cost
from swarm_ray.core.objective import Scores
from swarm_ray.engine import Engine, SearchJob
from swarm_ray.search.guided.budget import PARENTS, BudgetSearch

TABLES = (
    "sonar", "ionosphere", "libras", "wdbc", "vehicle", "qsar_biodegradation", "digits", "madelon",
    "spambase",
)  # fmt: skip
BUNDLED = {"digits": load_digits, "wdbc": load_breast_cancer}
BUDGET, PANEL = 10, 5
DRAWS = (0, 1)  # of the prices
SIXTEEN = (  # the first 16 columns of each
    ("vehicle", "knn", "accuracy"),
    ("ionosphere", "logistic", "neg_log_loss"),
    ("qsar_biodegradation", "nb", "roc_auc"),
    ("sonar", "svm", "roc_auc"),
)
SEEDS = 20
INLINE = Settings(backend="inline", workers=1)


def split(name):
    X, y = BUNDLED[name](return_X_y=True) if name in BUNDLED else datasets.load_table(name)
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)


def made_up_cost(n_features, seed, budget=BUDGET):
    rng = np.random.default_rng(seed)
    panels = n_features + rng.permutation(n_features) // PANEL
    prices = rng.lognormal(size=panels.max() + 1)
    return Cost(budget, prices, np.column_stack([np.arange(n_features), panels]))


def search(X, y, cost, **settings):
    return problems.search(
        X, y, INLINE.model_copy(update={"budget": BUDGET, **settings}), cost=cost
    )


def eliminate(X, y, cost):
    """Drops the fifth with the least importance for the money, and at the end one at a time."""
    standing = np.arange(X.shape[1])
    while not cost.allows(cost.total(standing)):
        model = rivals.lightgbm(y).set_params(importance_type="gain", n_estimators=30)
        gains = model.fit(X[:, standing], y).feature_importances_
        prices = cost.after(standing[:0], standing).shares()
        count = len(standing) - 1 if len(standing) < 15 else int(0.8 * len(standing))
        standing = np.sort(standing[np.argsort(-gains / prices)[:count]])
    return standing


def penalise(X, y, cost):
    """The features that LightGBM uses under the weakest cost penalty that keeps to the budget."""
    penalties, found = cost.shares().tolist(), cost.cheapest(1)
    low, high = np.log(0.1), np.log(len(y))
    for _ in range(8):
        middle = (low + high) / 2
        model = rivals.lightgbm(y).set_params(
            cegb_tradeoff=np.exp(middle), cegb_penalty_feature_coupled=penalties, n_estimators=30
        )
        used = np.flatnonzero(model.fit(X, y).feature_importances_)
        if cost.allows(cost.total(used)):
            high, found = middle, used if len(used) else found
        else:
            low = middle
    return found


def select_forward(objective, cost, n_features):
    """By gain for the money, among all features, with the search's own folds and model."""
    chosen, level, count = np.zeros(n_features, bool), None, 0
    while True:
        masks = (chosen | np.eye(n_features, dtype=bool))[~chosen]
        if not len(masks := masks[cost.fits(masks)]):
            break
        levels, count = objective.evaluate(masks).smooth, count + len(masks)
        gains = levels - (levels.min() if level is None else level)
        best = (gains / (cost.of(masks) - cost.of(chosen[None]))).argmax()
        if gains[best] <= 0:
            break
        chosen, level = masks[best], levels[best]
    return np.flatnonzero(chosen), count


def tested(features, X, X_test, y, y_test, by_lightgbm=False):
    """Log loss and AUC, with LightGBM or with `auto` as the model."""
    X, X_test = X[:, features], X_test[:, features]
    if by_lightgbm:
        chances = rivals.lightgbm(y).fit(X, y).predict_proba(X_test)
    else:
        chances = problems.fit_learner(X, y, "auto").predict(X_test).scores
    of_positive = chances[:, 1] if chances.shape[1] == 2 else chances
    return log_loss(y_test, chances), roc_auc_score(y_test, of_positive, multi_class="ovr")


def shown(figures):
    return [f"{loss:.3f} / {auc:.3f}" for loss, auc in figures]


def against_rivals():
    """Log loss / AUC on 30% of the rows. The first two end in LightGBM, the others in `auto`."""
    methods = "Elimination", "Cost penalty", "Elimination, `auto`", "Forward selection", "swarm-ray"
    heading("Table", *methods, "Subsets: forward, swarm-ray", "Processor seconds")
    by_table = []
    for name in TABLES:
        X, _, y, _ = rows = split(name)
        figures, efforts = [], []
        for draw in DRAWS:
            cost, started = made_up_cost(X.shape[1], draw), time.process_time()
            ours = search(X, y, cost)
            seconds = time.process_time() - started
            forward, count = select_forward(ours.objective, cost, X.shape[1])
            eliminated = eliminate(X, y, cost)
            figures.append(
                [tested(each, *rows, True) for each in (eliminated, penalise(X, y, cost))]
                + [tested(each, *rows) for each in (eliminated, forward, ours.features)]
            )
            efforts.append((count, ours.outcome.evaluations, seconds))
        by_table.append(np.mean(figures, axis=0))
        count, own, seconds = np.mean(efforts, axis=0)
        row(name, *shown(by_table[-1]), f"{count:,.0f}, {own:,.0f}", f"{seconds:.1f}")
    means = np.mean(by_table, axis=0)
    row("Mean", *shown(means), "", "")
    leads = (f"{means[-1, 0] / loss - 1:+.1%} / {means[-1, 1] - auc:+.3f}" for loss, auc in means)
    row("swarm-ray against it", *leads, "", "")


class Remembered:
    """An objective that scores each subset once, however many searches ask for it."""

    memory_bytes = 0

    def __init__(self, objective):
        self._objective, self._values = objective, {}

    def evaluate(self, masks):
        if len(new := [mask for mask in masks if mask.tobytes() not in self._values]):
            values = self._objective.evaluate(np.array(new)).values
            self._values |= dict(zip(map(np.ndarray.tobytes, new), values, strict=True))
        return Scores(np.array([self._values[mask.tobytes()] for mask in masks]))


def outcome_of(kind, space, objective, **settings):
    options = Settings(**settings)
    job = SearchJob("", objective, lambda: kind(options, space), options.evaluations)
    return Engine(INLINE).run([job])[0]


def sixteen_features(name, model, scoring, draw=0):
    """The space, its remembered objective, and the score of every subset within the budget."""
    X, _, y, _ = split(name)
    cost = made_up_cost(16, draw)
    cost = replace(cost, budget=cost.prices.sum() / 2)
    begun = search(X[:, :16], y, cost, model=model, scoring=scoring, evaluations=1)
    masks = (np.arange(1, 2**16)[:, None] >> np.arange(16) & 1).astype(bool)
    objective = Remembered(begun.objective)
    return begun.space, objective, objective.evaluate(masks[cost.fits(masks)]).score


def exhaustive():
    """The budget is half of what all 16 features cost."""
    heading(
        "Table, model, score", "Subsets that fit", "Evaluations", "Seeds that reach the best",
        "Seeds that choose it", "Mean shortfall of the choice",
    )  # fmt: skip
    for case in SIXTEEN:
        space, objective, scores = sixteen_features(*case)
        count, best = (
            len(scores) // 20,
            scores.max() - 1e-6,
        )  # a constant column moves a score by less
        outcomes = [
            outcome_of(BudgetSearch, space, objective, evaluations=count, seed=seed)
            for seed in range(SEEDS)
        ]
        reached = np.mean([max(each.score for each in own.front) >= best for own in outcomes])
        chosen = np.array([own.chosen.score for own in outcomes])
        figures = (
            f"{reached:.0%}",
            f"{np.mean(chosen >= best):.0%}",
            f"{scores.max() - chosen.mean():.4f}",
        )
        row(", ".join(case), f"{len(scores):,}", f"{count:,}", *figures)


class Islands(BudgetSearch):
    """The four best sets of panels each breed by themselves."""

    def _children(self, count, taken):
        islands, children = {}, {}
        for member in self._ranked():
            panels = frozenset(self.space.free_cost.panels()[member.features].tolist())
            islands.setdefault(panels, []).append(member)
        for number, members in enumerate(list(islands.values())[:4], start=1):
            self._ranked = members.copy
            share = len(taken) + (count - len(taken)) * number // 4
            children |= super()._children(share, taken | children)
            del self._ranked
        return children | super()._children(count, taken | children)


class Automata(BudgetSearch):
    """The more of the parents have a feature, the more often it is tried."""

    def _children(self, count, taken):
        parents = [each.features for each in self._ranked()[:PARENTS]] or self._start
        appeal, breeder = 0.1 + self._bits(parents).mean(axis=0), self._breeder
        moves, pool, rng = breeder.moves, breeder._pool, breeder._rng
        chances = np.array([appeal[move].mean() for move in moves])
        breeder._newcomers = lambda: (
            moves[rng.choice(len(moves), p=chances / chances.sum())],
            pool[np.argsort(rng.exponential(1 / appeal[pool]))],
        )
        return super()._children(count, taken)


class NoVote(BudgetSearch):
    def choose(self, front):
        return front.best


def ablation():
    """Means over the tables and the price draws. Searches share their scores, to save time."""
    longer = {"evaluations": 4000}
    variants = {
        "As it is": (BudgetSearch, {}),
        "Forward selection alone": (NoVote, {"guided": {"moves": 0}}),
        "No vote": (NoVote, {}),
        "With islands": (Islands, {}),
        "With automata": (Automata, {}),
        "4,000 subsets": (BudgetSearch, longer),
        "4,000 subsets, no vote": (NoVote, longer),
    }
    figures = {name: [] for name in variants}
    for table, draw in product(TABLES, DRAWS):
        X, _, y, _ = rows = split(table)
        begun = search(X, y, made_up_cost(X.shape[1], draw), evaluations=1)
        objective = Remembered(begun.objective)
        for name, (kind, settings) in variants.items():
            outcome = outcome_of(kind, begun.space, objective, **settings)
            best = max(each.fitness for each in outcome.front)
            held_out = tested(np.flatnonzero(outcome.chosen.candidate), *rows)
            figures[name].append([*held_out, best, outcome.evaluations])
    heading("Search", "Log loss", "AUC", "Best fitness", "Subsets")
    for name, each in figures.items():
        *scores, count = np.mean(each, axis=0)
        row(name, *(f"{score:.4f}" for score in scores), f"{count:,.0f}")


if __name__ == "__main__":
    parts = {"rivals": against_rivals, "exhaustive": exhaustive, "ablation": ablation}
    for part in sys.argv[1:] or ("rivals", "exhaustive"):
        parts[part]()
