"""Turns one worker's share of a pipeline into steps that keep time with the other workers'."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Iterator, Tuple

from . import _schedule
from ._errors import Error, UsageError
from ._job import warn_caller

if TYPE_CHECKING:
    import tensorflow

Count = Tuple[int, int]  # Of records, and of batches.

# What the workers must agree on, as a message calls it.
_PARTS = {
    "records": "their records",
    "files": "their file names",
    "order": "the order of their records",
    "cycle_length": "an interleave's cycle_length, which by default is the machine's core count",
    "seeds": "the seeds that decide their shares",
    "stages": "their stages",
    "batch": "their batch size",
    "steps_per_epoch": "steps_per_epoch",
}


@dataclass(frozen=True)
class Shares:
    """One worker's side of a distributed dataset. Iterating over it gives one epoch."""

    dataset: tensorflow.distribute.DistributedDataset  # It repeats without end.
    steps_per_epoch: int
    shard_plan: dict[str, Any]
    class_names: list[str] | None

    def __iter__(self) -> Iterator[Any]:
        return itertools.islice(iter(self.dataset), self.steps_per_epoch)

    def __len__(self) -> int:
        return self.steps_per_epoch


class Share:
    """What auto_shard left of a dataset. `steps` is the user's steps_per_epoch.

    With `drops`, the steps are to drop a remainder that the dataset itself keeps.
    """

    def __init__(
        self,
        dataset: tensorflow.data.Dataset,
        plan: dict[str, Any] | None,
        steps: int | None,
        drops: bool,
    ) -> None:
        import tensorflow as tf

        if not plan:
            raise UsageError("policy=OFF leaves nothing to distribute")
        self.plan, self._dataset, self._steps = plan, dataset, steps
        self._batch = plan.get("batch") or _batch_of_several_stages(dataset)
        self._size, self._drops = self._batch["size"], drops or self._batch["drop_remainder"]
        self.records = plan.get("records") if "batch" in plan else None
        self._specs = tf.nest.flatten(dataset.element_spec)
        # Rows of different batches may not fit together, as after padding.
        dense = (spec for spec in self._specs if isinstance(spec, tf.TensorSpec))
        self._can_join = all(spec.shape[1:].is_fully_defined() for spec in dense)

    def fingerprint(self) -> dict[str, Any]:
        batch = {**self._batch, "drop_remainder": self._drops}
        return {**self.plan["fingerprint"], "batch": batch, "steps_per_epoch": self._steps}

    def count(self) -> Count | None:
        """The size of one pass over it. None if it has no passes, or one outlasts an epoch."""
        size, is_endless = self._batch["share_size"], self.plan["endless"]
        drops = self._batch["drop_remainder"]
        if self.records and self._can_join and not (is_endless and drops):
            records = self.records["shares"][self.plan["index"]]
            return records - records % size * drops, -(-records // size)
        if is_endless:
            return None
        if self._steps is None or self.records:
            return _count(self._dataset)
        most = self._steps * self._size
        records, batches = _count(self._dataset, most)
        return (records, batches) if records <= most else None

    def keep_time(self, counts: list[Any], replicas: int) -> tuple[tensorflow.data.Dataset, int]:
        """An endless dataset with a batch for each replica in each step, and an epoch's steps."""
        import tensorflow as tf

        epoch = None if None in counts else _schedule.Epoch([n for n, _ in counts], self._size)
        full_steps = epoch and epoch.steps(self._drops)
        if full_steps == 0:
            raise UsageError("the dataset has no batch")
        if not epoch or (self.plan["endless"] and self._steps not in (None, full_steps)):
            batches = self._stream(len(counts), replicas)
            steps = self._steps or max(1, self.plan["records"]["total"] // self._size)
        elif self._can_join:
            batches, steps = self._regroup(epoch, replicas), epoch.steps(self._drops)
        else:
            batches, steps = self._cut_and_fill([n for _, n in counts], replicas)
        if epoch and self._steps and self._steps not in (steps, full_steps):
            warn_of_steps(self._steps, f"takes {steps}")
            steps = self._steps
        # Unless it knows this, TensorFlow asks all workers before each step, and a peek would hang.
        endless = tf.data.experimental.assert_cardinality(tf.data.INFINITE_CARDINALITY)
        return batches.apply(endless).prefetch(tf.data.AUTOTUNE), steps

    def _stream(self, workers: int, replicas: int) -> tensorflow.data.Dataset:
        if not self._can_join:
            return self._cut(workers, replicas)[0]
        sizes = _schedule.endless_step_sizes(self._size, workers, self.plan["index"])
        return self._dataset.rebatch(self._replica_sizes(sizes, replicas), self._drops)

    def _regroup(self, epoch: _schedule.Epoch, replicas: int) -> tensorflow.data.Dataset:
        """Gives each step its exact part of a global batch, however uneven the shares are."""
        index = self.plan["index"]
        sizes = self._replica_sizes(epoch.step_sizes(index, epoch.steps(self._drops)), replicas)
        dropped = epoch.counts[index] - sum(sizes)
        if not dropped:
            return self._dataset.repeat().rebatch(sizes, self._drops)
        batches = self._dataset.repeat().rebatch([*sizes, dropped]).enumerate()
        batches = batches.filter(lambda at, _: at % (len(sizes) + 1) < len(sizes))
        return batches.map(lambda _, kept: kept)

    def _cut(self, workers: int, replicas: int) -> tuple[tensorflow.data.Dataset, int]:
        """Each batch cut up by itself, and how many steps one batch lasts."""
        import tensorflow as tf

        steps = workers * self._batch["share_size"] // self._size
        sizes = _schedule.endless_step_sizes(self._size, workers, self.plan["index"])[:steps]
        sizes = self._replica_sizes(sizes, replicas)

        def cut(_: tensorflow.Tensor, batch: Any) -> tensorflow.data.Dataset:
            pieces = tf.data.Dataset.from_tensors(batch).rebatch(sizes)
            filled = pieces if self._drops else pieces.concatenate(_empty_batches(pieces))
            return filled.take(len(sizes))

        # enumerate keeps a tuple in one argument.
        return self._dataset.enumerate().flat_map(cut), steps

    def _cut_and_fill(
        self, batch_counts: list[int], replicas: int
    ) -> tuple[tensorflow.data.Dataset, int]:
        """A worker with fewer batches than another ends each pass with empty ones."""
        pieces, steps_each = self._cut(len(batch_counts), replicas)
        fewest, most = min(batch_counts), max(batch_counts)
        if self._drops and fewest == most - 1 > 0:  # The odd batches are the remainder.
            return pieces.take(fewest * steps_each * replicas).repeat(), fewest * steps_each
        missing = (most - batch_counts[self.plan["index"]]) * steps_each * replicas
        if missing:
            self._check_empty_batches()
            pieces = pieces.concatenate(_empty_batches(pieces).take(missing))
        return pieces.repeat(), most * steps_each

    def _replica_sizes(self, step_sizes: list[int], replicas: int) -> list[int]:
        sizes = _schedule.replica_sizes(step_sizes, replicas)
        if 0 in sizes:
            self._check_empty_batches()
        return sizes

    def _check_empty_batches(self) -> None:
        import tensorflow as tf

        if any(isinstance(spec, tf.SparseTensorSpec) for spec in self._specs):
            raise UsageError(
                "a replica would get an empty batch, which TensorFlow cannot make of a sparse "
                "tensor; use a ragged one, drop_remainder=True, or another batch size"
            )


def without_final_repeat(dataset: Any) -> tensorflow.data.Dataset:
    """A share is repeated anyway, and only one that ends can be counted."""
    stage = _without_prefetch(dataset)
    is_endless = type(stage).__name__ == "_RepeatDataset" and stage._count < 0
    return stage._input_dataset if is_endless else dataset


def with_remainder(dataset: Any) -> tensorflow.data.Dataset:
    """Keeps what shuffled final batches drop, so that the workers can drop it once for all."""
    import tensorflow as tf

    batch = stage = _without_prefetch(dataset)
    if type(batch).__name__ not in ("_BatchDataset", "_ParallelBatchDataset"):
        return dataset
    while stage is not None and type(stage).__name__ != "_ShuffleDataset":
        stage = getattr(stage, "_input_dataset", None)
    has_fixed_shapes = all(
        isinstance(spec, tf.TensorSpec) and spec.shape.is_fully_defined()
        for spec in tf.nest.flatten(batch.element_spec)
    )
    if stage is None or not has_fixed_shapes or batch.cardinality() == tf.data.INFINITE_CARDINALITY:
        return dataset
    return batch._input_dataset.batch(batch._batch_size)


def warn_of_steps(steps: int, of_a_pass: str) -> None:
    warn_caller(
        f"steps_per_epoch is {steps}, but a pass over the records {of_a_pass}; "
        "each epoch goes on where the last one stopped"
    )


def check_agreement(fingerprints: list[dict[str, Any]]) -> None:
    first = fingerprints[0]
    for index, other in enumerate(fingerprints):
        parts = [_PARTS.get(key, key) for key in first if other.get(key) != first[key]]
        if parts:
            raise Error(
                f"the pipelines of workers 0 and {index} differ in {' and in '.join(parts)}"
            )


def _without_prefetch(dataset: Any) -> Any:
    while type(dataset).__name__ == "_PrefetchDataset":
        dataset = dataset._input_dataset
    return dataset


def _empty_batches(like: tensorflow.data.Dataset) -> tensorflow.data.Dataset:
    return like.rebatch([0], drop_remainder=True)


def _batch_of_several_stages(share: tensorflow.data.Dataset) -> dict[str, Any]:
    """A plan's `batch` for batches that are zipped or concatenated."""
    import tensorflow as tf

    size = int(tf.raw_ops.ComputeBatchSize(input_dataset=tf.data.experimental.to_variant(share)))
    shapes = [spec.shape for spec in tf.nest.flatten(share.element_spec) if hasattr(spec, "shape")]
    if size < 1 or not all(shape.rank for shape in shapes):
        raise UsageError("the dataset must end in batches of one size, the global batch size")
    return {"size": size, "share_size": size, "drop_remainder": shapes[0][0] == size}


def _count(share: tensorflow.data.Dataset, most: int = 2**62) -> Count:
    """Reads the share to its end, or until it has given more than `most` records."""
    import tensorflow as tf

    def add_rows(before: tensorflow.Tensor, batch: Any) -> tuple[Any, Any]:
        first = next(part for part in tf.nest.flatten(batch) if part is not None)
        after = before + tf.shape(first, tf.int64)[0]
        return after, (before, after)

    zero = tf.constant(0, tf.int64)
    totals = share.scan(zero, add_rows).take_while(lambda before, _: before <= most)
    records, batches = totals.reduce((zero, zero), lambda count, total: (total[1], count[1] + 1))
    return int(records), int(batches)
