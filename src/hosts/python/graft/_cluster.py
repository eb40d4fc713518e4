"""The workers of a tf.distribute strategy, as one of them sees the others."""

from __future__ import annotations

import contextlib
import itertools
import json
from typing import TYPE_CHECKING, Any, Iterator

from ._errors import Error, UsageError

if TYPE_CHECKING:
    import tensorflow

# The strategy counts its own keys up from 1, and workers that disagree may be out of step in those.
_FIRST_KEY = 2**30
_INSTANCE_KEYS = itertools.count(_FIRST_KEY)


def is_in_cluster() -> bool:
    """Whether this process has joined others, as a multi-worker strategy makes it."""
    import tensorflow as tf

    return not tf.config.list_logical_devices("CPU")[0].name.startswith("/job:localhost/")


class Cluster:
    def __init__(self, strategy: tensorflow.distribute.Strategy) -> None:
        import tensorflow as tf

        if not isinstance(strategy, tf.distribute.Strategy):
            raise TypeError(f"expected a tf.distribute.Strategy, not {type(strategy).__name__}")
        contexts = []

        def note(context: tensorflow.distribute.InputContext) -> tensorflow.data.Dataset:
            contexts.append(context)
            return tf.data.Dataset.range(1)

        strategy.distribute_datasets_from_function(note)
        if len(contexts) != 1 or isinstance(strategy, tf.distribute.ParameterServerStrategy):
            raise UsageError("this needs a strategy under which each worker runs the program")
        self.size: int = contexts[0].num_input_pipelines
        self.index: int = contexts[0].input_pipeline_id
        self.local_replicas: int = contexts[0].num_replicas_in_sync // self.size

    @contextlib.contextmanager
    def failing_together(self) -> Iterator[None]:
        """If the block raises on one worker, it raises on all, and none is left waiting."""
        try:
            yield
        except Exception as error:
            self.gather(f"{type(error).__name__}: {error}")
            raise
        for index, message in enumerate(self.gather(None)):
            if message:
                raise Error(f"worker {index} raised {message}")

    def gather(self, message: Any) -> list[Any]:
        """Each worker's message, which is anything that JSON holds."""
        import tensorflow as tf

        if self.size == 1:
            return [message]
        # Collectives take no strings, and one size from all. So lines travel as padded words.
        line = json.dumps([self.index, message]).encode() + b"\n"
        longest = int(self._all_gather([len(line)]).max())
        words = tf.io.decode_raw(line.rjust(longest + -longest % 4), tf.int32)
        by_worker = dict(map(json.loads, self._all_gather(words).tobytes().splitlines()))
        return [by_worker[index] for index in range(self.size)]

    def _all_gather(self, numbers: Any) -> Any:
        import tensorflow as tf

        with tf.device("CPU:0"):
            return tf.raw_ops.CollectiveGatherV2(
                input=numbers,
                group_size=self.size,
                group_key=_FIRST_KEY,
                instance_key=next(_INSTANCE_KEYS),
                ordering_token=[],
            ).numpy()
