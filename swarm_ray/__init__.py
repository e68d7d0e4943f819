"""Wrapper feature selection for text, tables and images."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarm_ray.api.continuous import minimize
    from swarm_ray.api.evaluator import Evaluator
    from swarm_ray.api.run import load_run
    from swarm_ray.api.selecting import select
    from swarm_ray.api.selector import SwarmSelector
    from swarm_ray.features.vectorizer import TextVectorizer

__version__ = "0.3.0.dev1"
__all__ = ["Evaluator", "SwarmSelector", "TextVectorizer", "load_run", "minimize", "select"]

# Imported on first use, so that `--help` and Ray workers pay only for what they need.
_HOMES = {
    "Evaluator": "api.evaluator",
    "SwarmSelector": "api.selector",
    "TextVectorizer": "features.vectorizer",
    "load_run": "api.run",
    "minimize": "api.continuous",
    "select": "api.selecting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'swarm_ray' has no attribute {name!r}")
    return getattr(import_module(f"swarm_ray.{_HOMES[name]}"), name)
