"""`compare`: data sets or functions, by algorithms, classifiers and seeds."""

from swarm_ray.study.design import files_needed

__all__ = ["files_needed"]
