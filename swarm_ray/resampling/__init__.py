"""How rows are split. Every split in the product, inner or outer, comes from a `Resampling`."""

from swarm_ray.resampling.choice import choose_resampling
from swarm_ray.resampling.resampling import Resampling

__all__ = ["Resampling", "choose_resampling"]
