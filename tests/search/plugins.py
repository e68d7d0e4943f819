"""Algorithms as a user would write them."""

import numpy as np


class Climber:
    def __init__(self, problem):
        self.problem, self.batch = problem, problem.start
        self.best, self.cost = problem.start[0], np.inf

    def ask(self):
        return self.batch

    def tell(self, costs):
        if costs.min() <= self.cost:
            self.best, self.cost = self.batch[costs.argmin()], costs.min()
        problem, shape = self.problem, self.batch.shape
        redrawn = problem.rng.random(shape) < problem.parameters.get("changes", 2) / shape[1]
        fresh = problem.rng.uniform(problem.low, problem.high, shape)
        self.batch = np.where(redrawn, fresh, self.best)


def climb(objective, problem):
    climber = Climber(problem)
    while True:
        climber.tell(objective(climber.ask()))


def climb_one_by_one(objective, problem):
    climber = Climber(problem)
    while True:
        climber.tell(np.array([objective(position) for position in climber.ask()]))


def only_the_centre(objective, problem):
    objective((problem.low + problem.high) / 2)


def divides_by_zero(objective, problem):
    objective(problem.start)
    return 1 / 0


def wrong_shape(objective, problem):
    objective(problem.start[:, 1:])


def starts_in_bits(objective, problem):
    objective(problem.start > 0)
