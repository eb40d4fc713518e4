"""Works on live tf.data pipelines and tf.distribute jobs. TensorFlow is imported on first use."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING, Any, Mapping, Sequence

from . import _datasets, _reports, _shares, _tracing, results
from ._cluster import Cluster, is_in_cluster
from ._errors import Error, UsageError
from ._job import Job, Options, Step
from ._shares import Shares

if TYPE_CHECKING:
    import tensorflow

__all__ = ["Shares", "apply", "check_step", "distribute"]


def apply(
    dataset: tensorflow.data.Dataset,
    /,
    *steps: Step,
    params: Mapping[str, object] | None = None,
    options: Options | None = None,
    **more_params: object,
) -> tensorflow.data.Dataset:
    """Returns the dataset as the steps rewrite it, with its structure, options and `class_names`.

    The other arguments are as for `graft.rewrite`. The result's `shard_plan` says how a step
    sharded it, and is None if none did. To train on several workers, use `distribute`.
    """
    result, plan = _rewrite(dataset, steps, {**(params or {}), **more_params}, options)
    earlier_plans = (getattr(stage, "shard_plan", None) for stage in _datasets.stages(dataset))
    plan = plan or next(filter(None, earlier_plans), None)
    if plan and is_in_cluster() and result.cardinality() >= 0:
        # Keras would run one step for each batch, and read only a part of a batch in each step.
        # It reads a dataset of unknown length to its end.
        result = result.filter(lambda *_: True)
    result.shard_plan = plan
    if hasattr(dataset, "class_names"):
        result.class_names = dataset.class_names
    return result


def distribute(
    dataset: tensorflow.data.Dataset,
    strategy: tensorflow.distribute.Strategy,
    *steps: Step,
    steps_per_epoch: int | None = None,
    params: Mapping[str, object] | None = None,
    options: Options | None = None,
    **more_params: object,
) -> Shares:
    """Shares out a dataset that is batched with the global batch size. Call it on every worker.

    In `steps_per_epoch` steps the workers together get each record once. That number must be given
    when the graph does not show it. `steps` run after auto_shard, and the other arguments are as
    for `apply`. When the workers' pipelines differ, or one fails, every worker raises.
    """
    cluster = Cluster(strategy)
    settings = {**(params or {}), **more_params}
    settings.update(num_workers=cluster.size, index=cluster.index, batch_divisor=cluster.size)
    settings.update(same_order=True)  # The fingerprints check it.

    def share_out(whole: tensorflow.data.Dataset) -> _shares.Share:
        with cluster.failing_together():
            wanted = None if steps_per_epoch is None else _whole_steps(steps_per_epoch)
            rewritten, plan = _rewrite(whole, ["auto_shard", *steps], settings, options)
            share = _shares.Share(rewritten, plan, wanted, drops=one_pass is not as_given)
            if not wanted and not share.records and whole.cardinality() < 0:
                raise UsageError(
                    "the number of records is not known, so pass steps_per_epoch: "
                    "that number divided by the global batch size, rounded up"
                )
        _shares.check_agreement(cluster.gather(share.fingerprint()))
        return share

    as_given = _shares.without_final_repeat(dataset)
    one_pass = _shares.with_remainder(as_given)
    share = share_out(one_pass)
    with cluster.failing_together():
        count = share.count()
    counts = cluster.gather(count)
    if steps_per_epoch and None in counts and not share.plan["endless"]:
        _shares.warn_of_steps(steps_per_epoch, "takes more")
        share = share_out(one_pass.repeat())  # Under a repeat, auto_shard evens the shares out.
    with cluster.failing_together():
        batches, step_count = share.keep_time(counts, cluster.local_replicas)
    distributed = strategy.distribute_datasets_from_function(lambda _: batches)
    return Shares(distributed, step_count, share.plan, getattr(dataset, "class_names", None))


def check_step(
    step: Any, strategy: tensorflow.distribute.Strategy, /, *args: object, **kwargs: object
) -> results.WorkersCheck:
    """Traces the tf.function `step` for these arguments, and matches the workers' collectives.

    Call it on every worker before the first run. It runs no step. Where the step would hang or
    fail, every worker raises a `graft.Error` with the findings.
    """
    if not hasattr(step, "get_concrete_function"):
        raise TypeError(f"the step must be a tf.function, not {type(step).__name__}")
    cluster = Cluster(strategy)
    graph = _tracing.trace(cluster, strategy, lambda: step.get_concrete_function(*args, **kwargs))
    graphs = cluster.gather(base64.b64encode(graph).decode())
    report = _reports.check_workers(*map(base64.b64decode, graphs))
    if not report.ok and report.collectives:
        raise Error(f"the workers' steps do not fit together:\n{report}")
    return report


def _whole_steps(steps: float) -> int:
    if steps < 1 or steps % 1:
        raise UsageError(f"steps_per_epoch must be a whole number above 0, not {steps}")
    return int(steps)


def _rewrite(
    dataset: tensorflow.data.Dataset,
    steps: Sequence[Step],
    params: Mapping[str, object],
    options: Options | None,
) -> tuple[tensorflow.data.Dataset, dict[str, Any] | None]:
    """The rewritten dataset, and its shard plan."""
    import tensorflow as tf

    with Job(options) as job:
        job.plan(steps, params)
        lent = _datasets.load(job, dataset, "the dataset")
        _datasets.link_resources(job, dataset)
        job.run()
        plan, spec = job.summary().get("shard_plan"), dataset.element_spec
        batch = (plan or {}).get("batch")
        if batch and batch["share_size"] != batch["size"]:
            rows = batch["share_size"] if batch["drop_remainder"] else None
            spec = tf.nest.map_structure(lambda part: part._unbatch()._batch(rows), spec)
        return _datasets.restore(job, dataset, spec, lent), plan
