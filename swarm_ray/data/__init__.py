"""Files to a labelled data set."""

from swarm_ray.data.dataset import Dataset
from swarm_ray.data.new import read_new, stream_new
from swarm_ray.data.schema import Schema
from swarm_ray.data.training import read_training

__all__ = ["Dataset", "Schema", "read_new", "read_training", "stream_new"]
