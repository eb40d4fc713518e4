"""Seeded random graphs, rich in what the standard rules match and in what nearly matches."""

from numeric import np, placeholder, tf

raw = tf.raw_ops
FULL_SHAPE = (2, 3, 3)
SHAPES = [(), (), (1,), (3,), (3,), (3, 1), (1, 3), (3, 3), (2, 1, 3), (1, 1, 1), FULL_SHAPE]
SPECIAL = [0.0, -0.0, 1, -1, 2, 0.5, -2.5, 6, 7, np.inf, -np.inf, np.nan]
DTYPES = [tf.float32, tf.float32, tf.float32, tf.float64, tf.float16, tf.int32, tf.int64]


class Generator:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.feeds = {}

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def recent(self, values):
        return values[-min(self.rng.geometric(0.45), len(values))]


class Algebra(Generator):
    """Ops whose results IEEE 754 fixes to the bit. Each value broadcasts to FULL_SHAPE."""

    def __init__(self, seed):
        super().__init__(seed)
        self.dtype = self.pick(DTYPES)

    def elements(self, shape):
        kind = self.dtype.as_numpy_dtype
        if self.dtype.is_integer:
            choices = np.array([0, 1, -1, 2, -7, 100, self.dtype.max, self.dtype.min], kind)
        else:
            choices = np.array([*SPECIAL, *self.rng.normal(0, 3, 8)], kind)
        return self.rng.choice(choices, shape)

    def constant(self):
        shape = self.pick(SHAPES)
        if self.chance(0.3):
            return tf.constant(self.elements(shape), self.dtype)
        value = np.array(self.pick([0.0, -0.0, 1, 1, -1, 2])).astype(self.dtype.as_numpy_dtype)
        return tf.fill(shape, value) if self.chance(0.2) else tf.constant(np.full(shape, value))

    def input(self):
        name, shape = f"x{len(self.feeds)}", self.pick(SHAPES)
        self.feeds[name] = self.elements(shape)
        declared = [None if self.chance(0.3) else size for size in shape]
        return placeholder(declared, self.dtype, name)

    def operand(self, values):
        return self.constant() if self.chance(0.4) else self.recent(values)

    def unary(self, x, _values):
        ops = [tf.negative, tf.negative, tf.abs, tf.square, tf.identity, tf.stop_gradient]
        ops += [tf.zeros_like, tf.ones_like, lambda x: x * x, lambda x: raw.AddN(inputs=[x])]
        if self.dtype.is_floating:
            ops += [raw_unary(op) for op in [raw.Floor, raw.Ceil, raw.Round]]
        first = self.pick(ops)
        return self.pick([first, *ops])(first(x))

    def binary(self, x, values):
        ops = [raw.Add, raw.AddV2, raw.Sub, raw.Sub, raw.Mul, raw.Mul, raw.SquaredDifference]
        ops += [raw.RealDiv, raw.Div] * self.dtype.is_floating
        pair = [-v if self.chance(0.2) else v for v in [x, self.operand(values)]]
        op, (a, b) = self.pick(ops), pair[:: self.pick([1, 1, -1])]
        result = op(x=a, y=b)
        return result - op(x=b, y=a) if self.chance(0.15) else result

    def select(self, x, values):
        compare = self.pick([tf.equal, tf.not_equal, tf.less, tf.greater_equal])
        condition = compare(x, self.operand(values))
        for _ in range(self.rng.integers(3)):
            flags = np.full(self.pick(SHAPES), self.chance(0.5))
            condition = self.pick([lambda c, _: ~c, tf.logical_and, tf.logical_or])(
                condition, flags
            )
        return tf.where(condition, x, self.operand(values))

    def cast(self, x, _values):
        kinds = [tf.float16, tf.bfloat16, tf.float32, tf.float64]
        kinds = [tf.int8, tf.int32, tf.int64] if self.dtype.is_integer else kinds
        return raw.Cast(x=raw.Cast(x=x, DstT=self.pick([tf.bool, *kinds])), DstT=self.dtype)

    def layout(self, x, _values):
        def transpose(x):
            return raw.Transpose(x=x, perm=self.rng.permutation(3))

        full = tf.broadcast_to(x, FULL_SHAPE)
        axis = self.rng.integers(-x.shape.rank - 1, x.shape.rank + 1)
        steps = [
            lambda: tf.reshape(transpose(transpose(full)), FULL_SHAPE),
            lambda: tf.reshape(tf.reshape(full, [-1]), [-1, 3, 3]),
            lambda: tf.reshape(tf.reshape(x, [-1]), raw.Shape(input=x)),
            lambda: tf.squeeze(tf.expand_dims(x, axis), [axis]),
            lambda: tf.squeeze(tf.expand_dims(full[:1, 0], 2), [0]),
            lambda: tf.expand_dims(tf.squeeze(full[0, :1], [0]), self.pick([0, 1, -1, -2])),
            lambda: tf.tile(full[:1], [self.pick([1, 2]), 1, 1]),
            lambda: tf.pad(full[:1], [[self.pick([0, 1]), 0], [0, 0], [0, 0]]),
            lambda: tf.concat(tf.split(full, self.pick([1, 3]), 1)[::-1], 1),
            lambda: x * tf.cast(raw.Size(input=x), self.dtype),
        ]
        return self.pick(steps)()

    def ordered(self, x, values):
        with tf.control_dependencies([self.recent(values)]):
            return self.binary(x, values)

    def nested(self, x, values):
        def block(argument):
            return tf.broadcast_to(self.grow([argument], 4, self.chance(0.3))[-1], FULL_SHAPE)

        full = tf.broadcast_to(x, FULL_SHAPE)
        is_positive = tf.reshape(self.recent(values), [-1])[0] > 0
        if self.chance(0.4):
            is_positive = tf.constant(self.rng.normal()) > 0
        forms = [
            lambda: tf.function(block, autograph=False)(x),
            lambda: tf.cond(is_positive, lambda: block(x), lambda: block(full)),
            lambda: tf.cond(is_positive, lambda: (x, block(x)), lambda: (-x, block(full)))[1],
            lambda: tf.while_loop(lambda i, _: i < 2, lambda i, v: (i + 1, block(v)), [0, full])[1],
        ]
        return self.pick(forms)()

    def grow(self, values, count, may_nest=False):
        steps = [self.unary] * 2 + [self.binary] * 5 + [self.select, self.cast, self.layout]
        steps += [self.ordered] + [self.nested] * may_nest
        for _ in range(count):
            # NaN and zero spread, so some steps start afresh.
            start = self.pick([self.recent(values)] * 3 + [self.pick(values[:3]), self.constant()])
            values.append(self.pick(steps)(start, values))
        return values

    def outputs(self):
        values = self.grow([self.input() for _ in range(3)], 30, may_nest=True)
        return [value for value in values[3:] if self.chance(0.4)] + values[-1:]


def raw_unary(op):
    return lambda x: op(x=x)


class Network(Generator):
    """Layers with biases, norms and activations, which share weights and results at random."""

    CHANNELS = 4  # The images are as wide and as high, so that a wrong axis still fits.

    def __init__(self, seed):
        super().__init__(seed)
        self.constants = {}

    def weights(self, *shape):
        known = self.constants.setdefault(shape, [])
        if not known or self.chance(0.7):
            known.append(tf.constant(self.rng.uniform(0.3, 1, shape), tf.float32))
        return self.pick([tf.identity, lambda w: w])(self.recent(known))

    def layer(self, x):
        n = self.CHANNELS
        layers = [
            lambda: tf.nn.conv2d(x, (self.weights(3, 3, n, n) - 0.65) / 2, 1, "SAME"),
            lambda: tf.nn.conv2d(x / n, self.weights(1, 1, n, n), 1, "VALID"),
            lambda: tf.nn.depthwise_conv2d(x[..., :2], self.weights(1, 1, 2, 2), [1] * 4, "SAME"),
            lambda: tf.tensordot(x / n, self.weights(n, n), 1),
            lambda: tf.matmul(x / n, self.weights(n, n), transpose_b=self.chance(0.5)),
        ]
        return self.pick(layers)()

    def after_layer(self, x):
        n = self.CHANNELS
        vectors = [self.weights(n) for _ in range(4)]
        operand = self.weights(
            *self.pick([(), (n,), (n,), (1, 1, 1, n), (n, 1), (n, 1, 1), (n, n)])
        )
        layout = self.pick(["NHWC", "NHWC", "NCHW"])
        fused_norm = tf.compat.v1.nn.fused_batch_norm
        steps = [
            lambda: tf.nn.bias_add(x, vectors[0], layout),
            lambda: fused_norm(x, *vectors, data_format=layout, is_training=False)[0],
            lambda: tf.nn.batch_normalization(x, *vectors, 0.01),
            lambda: self.pick([tf.add, tf.subtract, tf.multiply, tf.divide])(x, operand),
            lambda: self.pick([tf.add, tf.subtract, tf.multiply])(operand, x),
            lambda: tf.transpose(x, [0, *self.rng.permutation([1, 2, 3])]),
            lambda: self.pick([tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.leaky_relu])(x),
        ]
        return self.pick(steps)()

    def outputs(self):
        shape = [self.CHANNELS] * 3
        self.feeds["x"] = self.rng.normal(0, 1, [2, *shape]).astype(np.float32)
        values = [placeholder([None, *shape])]
        for _ in range(5):
            values.append(self.layer(tf.tanh(self.recent(values))))
            for _ in range(self.rng.integers(5)):
                values.append(self.after_layer(values[-1]))
        return [value for value in values if self.chance(0.15)] + values[-1:]


class Writes(Generator):
    """Reads and writes of reference variables and of buffers, in one order that control edges fix.

    An Identity or a Reshape shares its input's buffer, and `x * 1` does not."""

    def __init__(self, seed):
        super().__init__(seed)
        self.last = None
        self.accesses = []  # The variable, the node's name, and whether it writes, in order.

    def then(self, make):
        if self.last is not None and self.chance(0.3):
            with tf.control_dependencies([self.last]):
                self.last = self.pick([tf.no_op, lambda: tf.constant(0)])()
        with tf.control_dependencies([self.last] * (self.last is not None)):
            self.last = make()
        return self.last

    def copy(self, x):
        one, zero = tf.constant(1), tf.constant(0)
        copies = [lambda: raw.Mul(x=x, y=one), lambda: raw.AddV2(x=x, y=zero)]
        copies += [lambda: raw.Sub(x=x, y=zero), lambda: raw.DeepCopy(x=x)]
        copies += [lambda: raw.Neg(x=raw.Neg(x=x)), lambda: raw.Invert(x=raw.Invert(x=x))]
        return self.then(self.pick(copies))

    def share(self, x, _values):
        shares = [raw.Identity, raw.StopGradient, lambda input: tf.reshape(input, [2])]
        return self.then(lambda: self.pick(shares)(input=x))

    def combine(self, x, values):
        return self.then(lambda: self.pick([raw.AddV2, raw.Sub])(x=x, y=self.recent(values)))

    def overwrite(self, x, values):
        """The result is the overwritten buffer under its former name."""
        target, change = (
            self.copy(self.pick([x, tf.constant([1, 1])])),
            self.copy(self.recent(values)),
        )
        self.then(lambda: self.pick([raw.InplaceAdd, raw.InplaceSub])(x=target, i=[0, 1], v=change))
        return self.share(target, values)

    def access(self, variable, x):
        writes = self.chance(0.5)
        if writes:
            change = self.copy(x)
            value = self.then(
                lambda: self.pick([raw.AssignAdd, raw.AssignSub])(ref=variable, value=change)
            )
        else:
            value = self.then(lambda: raw.AddV2(x=variable, y=x))
        self.accesses.append((variable.op.name, value.op.name, writes))
        return self.copy(self.pick([value, variable]))

    def outputs(self):
        variables = [raw.VariableV2(shape=[2], dtype=tf.int32) for _ in range(2)]
        tf.group(
            [raw.Assign(ref=v, value=tf.range(i, i + 2)) for i, v in enumerate(variables)],
            name="start",
        )
        self.feeds["x"] = np.int32([3, -5])
        values = [placeholder([2], tf.int32)]
        steps = [self.share, self.combine, self.overwrite, lambda x, _: self.copy(x)]
        steps += [lambda x, _: self.access(self.pick(variables), x)] * 3
        steps += [lambda _, values: self.share(self.pick(variables), values)]
        for _ in range(16):
            values.append(self.pick(steps)(self.recent(values), values))
        chosen = [value for value in values if self.chance(0.3)]
        return [self.copy(value) for value in [*chosen, values[-1], *variables]]


class Trainable(Generator):
    """A function of a weight and a counter, with twins, calls, branches and loops."""

    def __init__(self, seed):
        super().__init__(seed)
        self.module = tf.Module()
        self.module.weight, self.module.calls = tf.Variable(0.7), tf.Variable(0.0, trainable=False)

    def block(self, x, depth):
        for _ in range(2):
            x = self.step(x, depth)
        return x

    def step(self, x, depth):
        weight, calls = self.module.weight, self.module.calls
        plain = [
            lambda: tf.sin(x * weight) * 1,
            lambda: tf.identity(x) + tf.stop_gradient(tf.round(x) - x),
            lambda: tf.cos(x) * tf.cos(x) + x,
            lambda: x + 0.1 * tf.stop_gradient(calls.assign_add(1)),
        ]

        def twins():
            a, b = tf.sin(x), tf.sin(x)
            condition = self.pick([x > 0, tf.constant(1) > 0])
            return tf.cond(condition, lambda: self.block(a * b, depth - 1), lambda: a + weight * b)

        def called_twice():
            function = tf.function(lambda h: self.step(h, depth - 1), autograph=False)
            return function(function(x))

        def looped():
            return tf.while_loop(
                lambda i, _: i < 2, lambda i, h: (i + 1, self.step(h, depth - 1)), [0, x]
            )[1]

        return self.pick(
            [twins, called_twice, looped] if depth > 0 and self.chance(0.7) else plain
        )()

    def save(self, folder):
        self.module.f = tf.function(
            lambda x: self.block(x, 2), [tf.TensorSpec([])], autograph=False
        )
        tf.saved_model.save(self.module, folder, self.module.f)
