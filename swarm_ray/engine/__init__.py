"""Runs searches and other tasks, in this process or on Ray, with the same results."""

from swarm_ray.engine.engine import Engine, OutOfTime
from swarm_ray.engine.jobs import Interrupted, Outcome, Progress, SearchJob
from swarm_ray.engine.on_ray.session import stop_ray

__all__ = ["Engine", "Interrupted", "OutOfTime", "Outcome", "Progress", "SearchJob", "stop_ray"]
