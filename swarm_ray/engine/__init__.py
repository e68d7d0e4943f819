"""Runs searches and other tasks, in this process or on Ray, with the same results."""

from swarm_ray.engine.engine import Engine
from swarm_ray.engine.jobs import Interrupted, Outcome, Progress, SearchJob

__all__ = ["Engine", "Interrupted", "Outcome", "Progress", "SearchJob"]
