import tensorflow as tf


@tf.function
def f(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.softsign(x) + 1.0


print(f(tf.constant([-1.0, 3.0])).numpy())
