"""What is predicted, classes or numbers, and how predictions of it are scored."""

from swarm_ray.tasks.base import Prediction, Task
from swarm_ray.tasks.classification import Classification
from swarm_ray.tasks.regression import Regression
from swarm_ray.tasks.target import Target

__all__ = ["TASKS", "Classification", "Prediction", "Regression", "Target", "Task"]

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression)}
