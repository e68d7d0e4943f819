"""Every setting, declared once. Flags, config keys and the reference page follow from here.

Nothing in this package imports numpy: `--help` loads it.
"""

from swarm_ray.config.assess import AssessOptions
from swarm_ray.config.classifiers import ClassifierOptions
from swarm_ray.config.data import DataOptions
from swarm_ray.config.engine import EngineOptions
from swarm_ray.config.search import SearchOptions

GROUPS = (DataOptions, SearchOptions, ClassifierOptions, AssessOptions, EngineOptions)


class Settings(EngineOptions, AssessOptions, ClassifierOptions, SearchOptions, DataOptions):
    """All the settings of one run. Each part of the package takes only the group that it needs."""
