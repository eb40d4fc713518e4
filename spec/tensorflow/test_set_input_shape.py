"""A model that was traced with one batch size gives each row's result in a batch of another."""

import unittest

import keras
import numpy as np
import tf_keras
from numeric import tf
from surgery import SurgeryTest, call_in_session, call_plain_graph, old_control_flow, spec, v1

RANDOM = np.random.default_rng(0)


def images(layers, x):
    x = layers.UpSampling2D()(layers.Conv2DTranspose(2, 2)(x))
    x = layers.GroupNormalization(2)(layers.Conv2D(4, 2, dilation_rate=2, padding="same")(x))
    return layers.Dense(3, "softmax")(layers.Flatten()(x))


def attention(layers, x):
    x = layers.Add()([x, layers.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True)])
    return layers.TimeDistributed(layers.Dense(2))(layers.LayerNormalization()(x))


def recurrent(layers, x):
    return layers.Dense(2)(layers.LSTM(3)(x))


def masked(layers, x):
    return layers.GRU(2, return_sequences=True, go_backwards=True)(layers.Masking()(x))


def noise(*shape):
    return RANDOM.normal(size=shape).astype("f4")


class BatchTest(SurgeryTest):
    def export(self, library, make, shape, batch):
        x = library.Input(shape)
        model = library.Model(x, make(library.layers, x))
        module = tf.Module()
        module.weights = [getattr(weight, "_value", weight) for weight in model.weights]
        return model, self.save_function(module, lambda x: {"y": model(x)}, spec(batch, *shape))

    def rebatch(self, source, shape, to="out"):
        sizes = ",".join(map(str, shape))
        return self.graft("set_input_shape", source, "-Dinput=x", f"-Dshape={sizes}", to=to)

    def test_keras_models(self):
        for library, make, shape, old, new in (
            (keras, images, (2, 2, 3), 1, -1),
            (keras, attention, (3, 4), 2, 5),
            (keras, recurrent, (4, 2), 1, -1),
            (tf_keras, attention, (3, 4), 1, -1),
            (tf_keras, masked, (4, 2), 2, 5),
        ):
            with self.subTest(library=library.__name__, model=make.__name__):
                self.setUp()
                model, source = self.export(library, make, shape, old)
                x = noise(5, *shape)
                wanted = {"y": model(x).numpy()}
                self.assert_serves(self.rebatch(source, (new, *shape)), {"x": x}, wanted)
                frozen = self.graft("inference", source, to="frozen.pb")
                plain = self.rebatch(frozen, (new, *shape), to="out.pb")
                self.assert_results(call_plain_graph(plain, {"x": x}, ["y"]), wanted)

    def test_tflite_converts_the_result(self):
        for library, make, shape in ((keras, images, (2, 2, 3)), (tf_keras, recurrent, (4, 2))):
            with self.subTest(model=make.__name__):
                self.setUp()
                model, source = self.export(library, make, shape, 1)
                output = self.rebatch(source, (3, *shape))
                converted = tf.lite.TFLiteConverter.from_saved_model(str(output)).convert()
                x = noise(3, *shape)
                got = tf.lite.Interpreter(model_content=converted).get_signature_runner()(x=x)
                self.assert_results(got, {"y": model(x).numpy()})

    def test_both_loaders_after_freezing(self):
        model, source = self.export(keras, images, (2, 2, 3), 1)
        frozen = self.graft("freeze_variables", "inference", source, to="frozen")
        x = noise(4, 2, 2, 3)
        self.assert_serves(self.rebatch(frozen, (-1, 2, 2, 3)), {"x": x}, {"y": model(x).numpy()})

    def test_the_old_size_still_serves_other_callers(self):
        model, source = self.export(keras, recurrent, (4, 2), 2)
        output, x = self.rebatch(source, (3, 4, 2)), noise(3, 4, 2)
        self.assert_serves(output, {"x": x}, {"y": model(x).numpy()})
        loaded, x = tf.saved_model.load(str(output)), noise(2, 4, 2)
        self.assert_results(loaded.serve(x), {"y": model(x).numpy()})

    def test_a_tensorflow_1_loop(self):
        def make():
            x, weights = v1.placeholder(tf.float32, (1, 4, 2)), v1.Variable(noise(2, 2))
            steps = tf.TensorArray(tf.float32, 4, element_shape=(1, 2))
            steps = steps.unstack(tf.transpose(x, (1, 0, 2)))

            def step(i, state, states):
                state = tf.tanh(tf.concat([state, steps.read(i)], 1) @ tf.tile(weights, (2, 1)))
                return i + 1, state, states.write(i, state)

            start = 0, tf.ones((1, 2)), tf.TensorArray(tf.float32, 4, element_shape=(1, 2))
            states = v1.while_loop(lambda i, *_: i < 4, step, start)[2].stack()
            return {"x": x}, {"y": tf.reshape(tf.transpose(states, (1, 0, 2)), (1, 8))}

        with old_control_flow():
            source = self.save_session(make)
        x = noise(3, 4, 2)
        wanted = np.vstack([call_in_session(source, {"x": row[None]})["y"] for row in x])
        output = self.rebatch(source, (-1, 4, 2))
        self.assert_serves(output, {"x": x}, {"y": wanted})

    def test_a_state_for_each_row_is_declined(self):
        module = tf.Module()
        module.state = tf.Variable([[0.0, 0.0]])
        source = self.save_function(module, module.state.assign_add, spec(1, 2))
        words = "set_input_shape", source, "-Dinput=delta", "-Dshape=-1,2"
        self.assert_refused("keeps a state of the old size", *words, to="refused")


if __name__ == "__main__":
    unittest.main()
