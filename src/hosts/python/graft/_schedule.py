"""Decides how many records each worker and replica takes in each step of an epoch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence


@dataclass(frozen=True)
class Epoch:
    counts: Sequence[int]  # The records in each worker's share.
    batch_size: int  # Of all the workers together.

    def steps(self, drop_remainder: bool) -> int:
        """How many steps it takes when every batch but the last is full."""
        steps, remainder = divmod(sum(self.counts), self.batch_size)
        return steps + (remainder > 0 and not drop_remainder)

    def step_sizes(self, worker: int, steps: int) -> list[int]:
        """The worker's records in each step. The workers' parts are equal if the shares allow."""
        import numpy as np

        total = sum(self.counts)
        taken = np.arange(steps + 1, dtype=object) * self.batch_size  # By all, before each step.
        equal = [self._equal_part(w, taken[-1]) for w in range(len(self.counts))]
        if sum(equal) == min(total, taken[-1]):
            return list(np.diff(self._equal_part(worker, taken)))
        # Each worker in turn takes its proportion of what those before it have left.
        taken = np.minimum(taken, total)
        for count in self.counts[: worker + 1]:
            own = taken * count // max(total, 1)
            taken, total = taken - own, total - count
        return list(np.diff(own))

    def _rank(self, worker: int) -> int:
        return sorted(range(len(self.counts)), key=lambda w: -self.counts[w]).index(worker)

    def _equal_part(self, worker: int, taken: Any) -> Any:
        """Its part of so many records, when they are dealt out in turn, to large shares first."""
        import numpy as np

        workers = len(self.counts)
        dealt = (taken + workers - 1 - self._rank(worker)) // workers
        return np.minimum(dealt, self.counts[worker])


def endless_step_sizes(batch_size: int, workers: int, worker: int) -> list[int]:
    """A cycle of steps in which the workers take turns with the records that are left over."""
    return [(batch_size + (worker + step) % workers) // workers for step in range(workers)]


def replica_sizes(step_sizes: Sequence[int], replicas: int) -> list[int]:
    """Divides each step among a worker's replicas."""
    return [(size + later) // replicas for size in step_sizes for later in range(replicas)[::-1]]
