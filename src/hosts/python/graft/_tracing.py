"""Traces a step on every worker at once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable

from ._cluster import Cluster
from ._errors import Error

if TYPE_CHECKING:
    import tensorflow


def trace(
    cluster: Cluster, strategy: tensorflow.distribute.Strategy, get_function: Callable[[], Any]
) -> bytes:
    """The GraphDef of the ConcreteFunction that `get_function` traces.

    A first trace may make variables, such as an optimizer's, and the strategy broadcasts each one.
    That hangs unless all workers make the same, so they compare each one beforehand.
    """
    import tensorflow as tf

    create, disagreements = strategy.extended._create_variable, []

    def agree(event: str, name: str | None = None) -> None:
        with tf.init_scope():
            events = cluster.gather([event, f" ({name!r})" if name else ""])
        for index, other in enumerate(events):
            if other[0] != events[0][0]:
                both = f"worker 0 {''.join(events[0])}, where worker {index} {''.join(other)}"
                disagreements.append(Error(f"the workers' steps do not fit together: {both}"))
                raise disagreements[0]

    def create_together(next_creator: Any, **settings: Any) -> Any:
        if settings.get("synchronization") != tf.VariableSynchronization.ON_READ:
            shape = getattr(settings.get("initial_value"), "shape", settings.get("shape"))
            agree(f"makes a variable of shape {tf.TensorShape(shape)}", settings.get("name"))
        return create(next_creator, **settings)

    # A variable_creator_scope would not reach the threads in which replicas run.
    strategy.extended._create_variable = create_together
    try:
        function = get_function()
    except Exception as error:
        if disagreements:  # AutoGraph has buried the message in a traceback.
            raise disagreements[0] from None
        agree(f"raises {type(error).__name__}: {error}")
        raise
    finally:
        del strategy.extended._create_variable
    agree("has traced its step")
    return bytes(function.graph.as_graph_def(add_shapes=True).SerializeToString())
