"""What is predicted (classes, numbers or a time to an event), and how predictions are scored."""

from swarm_ray.tasks.base import Prediction, Task
from swarm_ray.tasks.classification import Classification
from swarm_ray.tasks.regression import Regression
from swarm_ray.tasks.survival import Survival
from swarm_ray.tasks.target import Target

__all__ = ["TASKS", "Classification", "Prediction", "Regression", "Survival", "Target", "Task"]

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression, Survival)}
