"""One worker of test_multi_worker.py. Usage: training_worker.py FOLDER INDEX"""

import json
import sys
from pathlib import Path

from sharding import restore, tf


def main(folder, index):
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    graph = Path(folder, f"{index}.pb").read_bytes()
    batches = strategy.distribute_datasets_from_function(
        lambda _: restore(graph, tf.TensorSpec([None], tf.int64))
    )
    with strategy.scope():
        weight = tf.Variable(0.0, dtype=tf.float64, aggregation=tf.VariableAggregation.SUM)

    # The loss is linear, so that the result does not depend on how the records are batched.
    @tf.function
    def train(batch):
        with tf.GradientTape() as tape:
            loss = -tf.reduce_sum(weight * tf.cast(batch, tf.float64) ** 2)
        weight.assign_sub(tape.gradient(loss, weight))

    seen = []
    for batch in batches:
        strategy.run(train, (batch,))
        seen += strategy.experimental_local_results(batch)[0].numpy().tolist()
    result = {"weight": float(weight.numpy()), "records": seen}
    Path(folder, f"{index}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
