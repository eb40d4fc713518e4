"""Rewrites live tf.data pipelines. TensorFlow is imported only when one is given."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping

from ._errors import UsageError
from ._job import Job, Options, Step, warn_caller

if TYPE_CHECKING:
    import tensorflow

__all__ = ["apply"]

_SHARDING_STEPS = {"auto_shard", "shard_by_data", "shard_by_file", "shard_by_hint"}


def apply(
    dataset: tensorflow.data.Dataset,
    /,
    *steps: Step,
    params: Mapping[str, object] | None = None,
    options: Options | None = None,
    **more_params: object,
) -> tensorflow.data.Dataset:
    """Returns the dataset as the steps rewrite it, with its element structure and its options.

    The other arguments are as for `graft.rewrite`. Once a step has sharded the dataset,
    TensorFlow's own auto-sharding is off for it.
    """
    import tensorflow as tf

    if not isinstance(dataset, tf.data.Dataset):
        raise TypeError(f"expected a tf.data.Dataset, not {type(dataset).__name__}")
    if not tf.executing_eagerly():
        raise UsageError("a dataset can be rewritten only outside tf.function and tf.Graph")
    with Job(options) as job:
        job.plan(steps, {**(params or {}), **more_params})
        job.load_bytes(_serialize(dataset))
        job.run(keep=())
        graph, summary = job.save_bytes(), job.summary()

    _warn_of_copied_state(graph)
    variant = tf.raw_ops.DatasetFromGraph(graph_def=graph)
    rewritten = tf.data.experimental.from_variant(variant, dataset.element_spec)
    # The graph names the original's Python functions and generators, but does not own them.
    rewritten._graft_original = dataset
    # These are the original's options, but for what the steps changed, such as sloppy order.
    tf_options = tf.data.Options().merge(rewritten.options())
    if _has_sharded(summary["steps"]):
        distribute = tf.data.experimental.DistributeOptions()  # The merged ones may be read-only.
        distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
        tf_options.experimental_distribute = distribute
    return rewritten.with_options(tf_options)


def _serialize(dataset: tensorflow.data.Dataset) -> bytes:
    import tensorflow as tf

    graph = tf.raw_ops.DatasetToGraphV2(
        input_dataset=tf.data.experimental.to_variant(dataset),
        external_state_policy=1,  # Ignore: the graph stays in this process.
    )
    return bytes(graph.numpy())


def _warn_of_copied_state(graph: bytes) -> None:
    import tensorflow as tf

    for node in tf.compat.v1.GraphDef.FromString(graph).node:
        if node.op.startswith(("VarHandleOp", "MutableHashTable", "MutableDenseHashTable")):
            warn_caller(
                f"node '{node.name}': the result holds a copy of this variable or table, and will "
                "not see later changes to it; apply the stages that use it afterwards"
            )


def _has_sharded(steps: list[dict[str, Any]]) -> bool:
    return any(
        step["status"] == "done"
        and (
            (step["name"] in _SHARDING_STEPS and any(step["changes"].values()))
            or _has_sharded(step["steps"])
        )
        for step in steps
    )
