"""mealpy's grey wolf and whale optimisers, as algorithms for `run`, `compare` and `minimize`.

mealpy 3.0.3 pins numpy 1 but runs on numpy 2: `pip install --no-deps mealpy`.
"""

from mealpy import GWO, WOA, FloatVar


def grey_wolf(objective, problem):
    _solve(GWO.OriginalGWO, objective, problem)


def whale(objective, problem):
    _solve(WOA.OriginalWOA, objective, problem)


def _solve(optimiser, objective, problem):
    size = len(problem.start)
    epochs = max(-(-problem.evaluations // size) - 1, 1)
    task = {"obj_func": objective, "bounds": FloatVar(problem.low, problem.high), "log_to": None}
    optimiser(epochs, size).solve(task, starting_solutions=problem.start, seed=problem.seed)
