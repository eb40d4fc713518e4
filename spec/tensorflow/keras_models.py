"""Exports Keras models with random weights and batch-norm statistics, for tests and benchmarks.

Usage: python keras_models.py NAME FOLDER
"""

import os
import sys

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import keras
import numpy as np


def recurrent():
    words = keras.Input((None,), dtype="int32", name="words")
    x = keras.layers.Embedding(50, 8, mask_zero=True)(words)
    x = keras.layers.Bidirectional(keras.layers.LSTM(6, return_sequences=True))(x)
    x = keras.layers.GRU(5)(x)
    x = keras.layers.BatchNormalization()(keras.layers.Dense(7)(x))
    return keras.Model(words, keras.layers.Dense(3, activation="softmax")(x))


def gelu():
    x = keras.Input((4,), name="x")
    hidden = keras.layers.Dense(16, activation="gelu", name="hidden")(x)
    return keras.Model(x, keras.layers.Dense(2)(hidden))


def image_model(application):
    # Logits: a softmax over random weights would hide any error.
    return lambda: application(weights=None, classifier_activation=None)


MODELS = {
    "mobilenet_v2": image_model(keras.applications.MobileNetV2),
    "resnet50": image_model(keras.applications.ResNet50),
    "recurrent": recurrent,
    "gelu": gelu,
}


def sample(model):
    """An input of two examples."""
    rng = np.random.default_rng(2)
    if model.input.dtype == "int32":
        return np.int32([[4, 9, 33, 1, 0, 0], [7, 2, 2, 49, 18, 5]])
    return rng.normal(size=(2, *model.input.shape[1:])).astype(np.float32)


def randomize_norms(model):
    """Gives each batch norm the statistics of a sample, so that deep layers still get a signal."""
    rng = np.random.default_rng(1)
    norms = [x for x in model.layers if isinstance(x, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
        norm.gamma.assign(rng.uniform(0.5, 1.5, norm.gamma.shape))
        norm.beta.assign(rng.normal(0, 0.3, norm.beta.shape))
    model(sample(model), training=True)
    for norm in norms:
        norm.moving_variance.assign(norm.moving_variance * rng.uniform(1, 1.2) + 1e-6)


def export(name, folder):
    """Writes the SavedModel, and returns the Keras model."""
    keras.utils.set_random_seed(0)
    model = MODELS[name]()
    randomize_norms(model)
    model.export(str(folder), verbose=False)
    return model


if __name__ == "__main__":
    export(*sys.argv[1:])
