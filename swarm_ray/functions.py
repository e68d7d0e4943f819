"""The seven test functions of the IAGM paper, plain and shifted. Each has a minimum of 0."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarm_ray.errors import InputError, did_you_mean


def sphere(x: np.ndarray) -> np.ndarray:
    return np.square(x).sum(axis=-1)


def ackley(x: np.ndarray) -> np.ndarray:
    bowl = 20 * np.exp(-0.2 * np.sqrt(np.square(x).mean(axis=-1)))
    return (20 - bowl) + (np.e - np.exp(np.cos(2 * np.pi * x).mean(axis=-1)))


def schwefel_2_22(x: np.ndarray) -> np.ndarray:
    return np.abs(x).sum(axis=-1) + np.abs(x).prod(axis=-1)


def rosenbrock(x: np.ndarray) -> np.ndarray:
    head, tail = x[..., :-1], x[..., 1:]
    return (100 * np.square(tail - np.square(head)) + np.square(head - 1)).sum(axis=-1)


def rastrigin(x: np.ndarray) -> np.ndarray:
    return (np.square(x) + 10 * (1 - np.cos(2 * np.pi * x))).sum(axis=-1)


def griewank(x: np.ndarray) -> np.ndarray:
    ripples = np.cos(x / np.sqrt(np.arange(1, x.shape[-1] + 1))).prod(axis=-1)
    return np.square(x).sum(axis=-1) / 4000 + (1 - ripples)


def step(x: np.ndarray) -> np.ndarray:
    return np.square(np.floor(x + 0.5)).sum(axis=-1)


# Name: the formula, and its usual bound on either side of 0.
FUNCTIONS = {
    "sphere": (sphere, 100.0),
    "ackley": (ackley, 32.0),
    "schwefel-2.22": (schwefel_2_22, 10.0),
    "rosenbrock": (rosenbrock, 30.0),
    "rastrigin": (rastrigin, 5.12),
    "griewank": (griewank, 600.0),
    "step": (step, 100.0),
}


@dataclass(frozen=True)
class BenchmarkFunction:
    """Takes one position, or one a row."""

    formula: Callable[[np.ndarray], np.ndarray]
    bounds: list[tuple[float, float]]
    shift: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.formula(x - self.shift)


def benchmark_function(name: str, dimensions: int = 30, shifted: bool = False) -> BenchmarkFunction:
    """A test function in its usual box.

    `shifted` moves the minimum by a fixed draw of up to half the bound in each dimension, which
    exposes an algorithm that is merely drawn to the origin.
    """
    if name not in FUNCTIONS:
        hint = did_you_mean(name, FUNCTIONS) or f"; choose from {', '.join(FUNCTIONS)}"
        raise InputError(f"unknown function {name!r}{hint}")
    formula, bound = FUNCTIONS[name]
    reach = bound / 2 if shifted else 0
    shift = np.random.default_rng(0).uniform(-reach, reach, dimensions)
    return BenchmarkFunction(formula, [(-bound, bound)] * dimensions, shift)
