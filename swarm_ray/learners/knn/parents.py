"""Finds the parent that a batch of masks came from, so that they can share its neighbours.

That changes only the time taken: a space finds the same keys with a parent as without.
"""

from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from swarm_ray.learners.base import FoldScaling
from swarm_ray.learners.knn.keys import is_one_fold

SPARE_NEIGHBOURS = 7
FEWEST_CHILDREN = 5  # to pay for a parent's own, deeper search
KEPT_BYTES = 64 << 20


class Parent(NamedTuple):
    mask: np.ndarray
    keys: np.ndarray  # with spare neighbours


class Space(Protocol):
    shares_parents: bool  # whether it is a SharingSpace, and large enough to gain from it

    @property
    def memory_bytes(self) -> int: ...

    def search(
        self, masks: np.ndarray, roles: np.ndarray, k: int, scaling: FoldScaling | None
    ) -> np.ndarray:
        """Keys (masks, k, rows and padding), valid for each row whose role is a fold.

        `roles` is a round of `Folds`, and `scaling` has one value per column.
        """


class SharingSpace(Space, Protocol):
    def is_near(self, masks: np.ndarray, parent: np.ndarray) -> np.ndarray:
        """Which masks are quicker to search from the parent's neighbours."""

    def search_near(
        self, masks: np.ndarray, roles: np.ndarray, k: int, parent: Parent
    ) -> np.ndarray: ...


class Parents:
    """Keeps each round's last parent, since a batch may arrive in several parts."""

    def __init__(self) -> None:
        self._last: dict[int, Parent] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Parents, ()

    def search(
        self, space: Space, masks: np.ndarray, repeat: int, roles: np.ndarray, k: int
    ) -> np.ndarray:
        if not space.shares_parents:
            return space.search(masks, roles, k, None)
        space = cast(SharingSpace, space)
        parent, near = self._choose(space, masks, repeat, roles, k)
        if parent is None or not near.any():
            return space.search(masks, roles, k, None)
        found = space.search_near(masks[near], roles, k, parent)
        if near.all():
            return found
        keys = np.empty((len(masks), *found.shape[1:]), np.int64)
        keys[near], keys[~near] = found, space.search(masks[~near], roles, k, None)
        return keys

    def _choose(
        self, space: SharingSpace, masks: np.ndarray, repeat: int, roles: np.ndarray, k: int
    ) -> tuple[Parent | None, np.ndarray]:
        parent = self._last.get(repeat)
        if len(masks) >= FEWEST_CHILDREN:
            sample = masks[np.linspace(0, len(masks) - 1, FEWEST_CHILDREN).astype(int)]
            majority = sample.sum(axis=0, dtype=np.uint8) > FEWEST_CHILDREN // 2
            if majority.any() and (parent is None or (majority != parent.mask).any()):
                near = space.is_near(masks, majority)
                if near.sum() >= FEWEST_CHILDREN and not is_one_fold(roles):
                    keys = space.search(majority[None], roles, k + SPARE_NEIGHBOURS, None)[0]
                    parent = Parent(majority, keys)
                    if (repeat + 1) * keys.nbytes < KEPT_BYTES:
                        self._last[repeat] = parent
                    return parent, near
        if parent is None:
            return None, np.zeros(len(masks), bool)
        return parent, space.is_near(masks, parent.mask)
