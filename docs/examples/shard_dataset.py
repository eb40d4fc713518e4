import graft
import tensorflow as tf

dataset = tf.data.Dataset.range(12).shuffle(12).batch(2)
for index in range(3):
    share = graft.tf.apply(dataset, "auto_shard", num_workers=3, index=index)
    print(*share.unbatch().as_numpy_iterator())
