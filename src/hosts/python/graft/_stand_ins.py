"""Gets a pipeline's graph without the three copies that TensorFlow makes of each array in it.

The stages below a large array are built once more, on a stand-in without rows. That needs their
settings, which Python keeps in private attributes. So it is done only for the stages listed here.
"""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    import tensorflow

_LARGE_ARRAY_BYTES = 2**20

_OPS = {
    "CacheDataset": "CacheDatasetV2",
    "_BatchDataset": "BatchDatasetV2",
    "_ConcatenateDataset": "ConcatenateDataset",
    "_FilterDataset": "FilterDataset",
    "_FlatMapDataset": "FlatMapDataset",
    "_MapDataset": "MapDataset",
    "_OptionsDataset": "OptionsDataset",
    "_ParallelBatchDataset": "ParallelBatchDataset",
    "_ParallelMapDataset": "ParallelMapDatasetV2",
    "_PrefetchDataset": "PrefetchDataset",
    "_RepeatDataset": "RepeatDataset",
    "_ShuffleDataset": "ShuffleDatasetV3",
    "_SkipDataset": "SkipDataset",
    "_TakeDataset": "TakeDataset",
    "_ZipDataset": "ZipDataset",
}


class _NotRebuilt(Exception):
    pass


def is_large(dtype: tensorflow.DType, count: int) -> bool:
    is_plain = dtype.is_floating or dtype.is_integer or dtype.is_complex or dtype.is_bool
    return bool(is_plain and count * dtype.size >= _LARGE_ARRAY_BYTES)


def rebuild(dataset: tensorflow.data.Dataset) -> tuple[tensorflow.Tensor, dict[bytes, Any]]:
    """A variant to serialize, and the true source for the `metadata` of each stand-in in it."""
    sources: dict[bytes, Any] = {}
    try:
        return _variant(dataset, sources), sources
    except (_NotRebuilt, RecursionError):
        return dataset._variant_tensor, {}


def _variant(stage: Any, sources: dict[bytes, Any]) -> tensorflow.Tensor:
    import tensorflow as tf

    kind = type(stage).__name__
    if kind == "_TensorSliceDataset" and _can_lend(stage._tensors):
        rowless = tuple(tf.zeros([0, *array.shape[1:]], array.dtype) for array in stage._tensors)
        stand_in = tf.data.Dataset.from_tensor_slices(rowless, name=f"graft_{id(stage)}")
        sources[stand_in._metadata.SerializeToString()] = stage
        return stand_in._variant_tensor
    inputs = [_variant(above, sources) for above in stage._inputs()]
    if all(new is old._variant_tensor for new, old in zip(inputs, stage._inputs())):
        return stage._variant_tensor
    # Only the original's seed generator knows the order on which a split by take and skip rests.
    if kind not in _OPS or not getattr(stage, "_reshuffle_each_iteration", True):
        raise _NotRebuilt
    op = getattr(tf.raw_ops, _OPS[kind])
    names = inspect.signature(op).parameters.keys() - {"name"}
    return op(**{name: _setting(stage, name, inputs) for name in names})


def _can_lend(arrays: list[tensorflow.Tensor]) -> bool:
    has_large = any(is_large(array.dtype, array.shape.num_elements()) for array in arrays)
    return has_large and not any(array.dtype.name in ("variant", "resource") for array in arrays)


def _setting(stage: Any, name: str, inputs: list[tensorflow.Tensor]) -> Any:
    """What the stage gave its op for this input or attribute."""
    import tensorflow as tf

    computed: dict[str, Callable[[], Any]] = {
        "input_dataset": lambda: inputs[0],
        "another_dataset": lambda: inputs[1],
        "input_datasets": lambda: inputs,
        "f": lambda: stage._functions()[0].function,
        "predicate": lambda: stage._functions()[0].function,
        "other_arguments": lambda: stage._functions()[0].function.captured_inputs,
        "serialized_options": lambda: stage.options()._to_proto().SerializeToString(),
        "seed_generator": tf.raw_ops.DummySeedGenerator,
        "cache": tf.raw_ops.DummyMemoryCache,
        "legacy_autotune": lambda: int(stage._buffer_size) == tf.data.AUTOTUNE,
        "slack_period": lambda: None,
        "buffer_size_min": lambda: None,
        "parallel_copy": lambda: None,
    }
    try:
        if name in computed:
            return computed[name]()
        common = stage._common_args
        return common[name] if name in common else getattr(stage, f"_{name}")
    except AttributeError:  # Another version of TensorFlow keeps it elsewhere.
        raise _NotRebuilt from None
