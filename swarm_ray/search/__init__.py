"""Search algorithms, one a file, behind `ask` and `tell`."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from swarm_ray.config.algorithms import ALGORITHMS, CONTINUOUS_ALGORITHMS, plugin_file
from swarm_ray.config.search import SearchOptions
from swarm_ray.errors import InputError
from swarm_ray.search.base import RoundSearch, Search
from swarm_ray.search.front import Front, Point
from swarm_ray.search.plugin import PluginSearch
from swarm_ray.search.plugin_source import PluginSource
from swarm_ray.search.space import Box, SubsetSpace

__all__ = [
    "Box",
    "Front",
    "Point",
    "RoundSearch",
    "Search",
    "SubsetSpace",
    "find_algorithm",
    "make_search",
    "plugin_file",
    "search_factory",
]


def make_search(options: SearchOptions, space: SubsetSpace | Box) -> Search:
    """A fresh search of `space`, by the algorithm that `options` names."""
    return search_factory(options, space)()


def search_factory(options: SearchOptions, space: SubsetSpace | Box) -> Callable[[], Search]:
    """`make_search` for another process or machine: it carries a plug-in's code along."""
    algorithm = find_algorithm(options.algorithm, continuous=isinstance(space, Box))
    return partial(algorithm, options, space)


def find_algorithm(name: str, continuous: bool = False) -> Callable[[SearchOptions, Any], Search]:
    """The algorithm that `SearchOptions.algorithm` names, or an `InputError` if it cannot run."""
    if file := plugin_file(name):
        source = PluginSource.read(file, name.rpartition(":")[2])
        source.load()
        return partial(PluginSearch, source)
    known = CONTINUOUS_ALGORITHMS if continuous else ALGORITHMS
    if name not in known:
        raise InputError(f"{name} searches only subsets; choose from {', '.join(known)}")
    module, _, attribute = known[name].partition(":")
    return getattr(import_module(f"swarm_ray.search.{module}"), attribute)
