"""fold_constants gives the results of TensorFlow's own kernels."""

import itertools
import unittest

from numeric import (
    NumericTest,
    assert_same,
    build,
    count_ops,
    evaluate,
    np,
    placeholder,
    rewrite,
    session_for,
    tf,
)

raw = tf.raw_ops
FLOATS = [tf.float32, tf.float64, tf.float16, tf.bfloat16]
SIGNED = [tf.int8, tf.int16, tf.int32, tf.int64]
INTEGERS = [*SIGNED, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
ROUNDING = {tf.float32: 2e-6, tf.float64: 1e-14, tf.float16: 2e-3, tf.bfloat16: 2e-2}
STEP = ["fold_constants"]


def awkward(dtype, denormals=True):
    """Values at which kernels tend to differ."""
    kind = dtype.as_numpy_dtype
    if dtype.is_integer:
        values = [0, 1, 2, 3, 7, 100, dtype.max, dtype.max - 1, dtype.min + 1]
        return np.array(values + ([-1, -2, -7, dtype.min] if dtype.min else []), kind)
    tiny = {tf.float64: 1e-310, tf.float16: 1e-6}.get(dtype, 1e-39)
    values = [0, 0.1, 0.5, 1, 1.5, 2.5, 7, 300, np.inf, float(dtype.max), *[tiny] * denormals]
    return np.array([*values, *(-float(v) for v in values), np.nan]).astype(kind)


def pairs(left, right):
    return {"x": left.reshape(-1, 1), "y": right}


def part_for(graph, names):
    return tf.compat.v1.graph_util.extract_sub_graph(graph, names)


class Kernels(NumericTest):
    def compare(self, cases, tolerances=None, any_zero=False):
        """Each case makes a tensor or a list of them. Those without a CPU kernel are left out."""
        labels = {}

        def make():
            for label, case in cases:
                try:
                    outputs = tf.nest.flatten(case())
                except TypeError:
                    continue
                for output in outputs:
                    labels[raw.Identity(input=output, name="out").op.name] = label

        graph = build(make)
        wanted = self.supported_results(graph, labels)
        self.assertGreater(len(wanted), len(labels) / 2)
        folded = rewrite(graph, STEP, keep=labels)
        nodes = {node.name: node for node in folded.node}
        names = list(wanted)
        for name, got in zip(names, evaluate(part_for(folded, names), {}, names)):
            with self.subTest(labels[name]):
                self.assertEqual(nodes[name].op, "Const")
                tolerance = tolerances.get(tf.as_dtype(got.dtype), 0.0) if tolerances else 0.0
                assert_same(got, wanted[name], tolerance or 1e-300 * any_zero)

    @staticmethod
    def supported_results(graph, names):
        results = {}
        for name in names:
            try:
                results[name] = evaluate(part_for(graph, [name]), {}, [name])[0]
            except (tf.errors.InvalidArgumentError, tf.errors.NotFoundError) as error:
                if "OpKernel" not in error.message:
                    raise
        return results

    @staticmethod
    def cases(ops, dtypes, arguments):
        return [
            (f"{op} {dtype.name}", lambda op=op, dtype=dtype: getattr(raw, op)(**arguments(dtype)))
            for op, dtype in itertools.product(ops.split(), dtypes)
        ]

    def test_arithmetic_is_exact(self):
        ops = (
            "Add AddV2 Sub Mul SquaredDifference Equal NotEqual Less LessEqual Greater GreaterEqual"
        )
        self.compare(self.cases(ops, FLOATS + INTEGERS, lambda t: pairs(awkward(t), awkward(t))))

    def test_real_division_is_exact(self):
        ops = "Div RealDiv FloorDiv TruncateDiv MulNoNan DivNoNan"
        self.compare(self.cases(ops, FLOATS, lambda t: pairs(awkward(t), awkward(t))))
        ops = "Mod TruncateMod FloorMod"
        self.compare(self.cases(ops, FLOATS, lambda t: pairs(awkward(t, False), awkward(t, False))))

    def test_extremes(self):
        # Which zero wins depends on the vector instructions that TensorFlow happens to use.
        cases = self.cases(
            "Maximum Minimum",
            FLOATS + INTEGERS,
            lambda t: pairs(awkward(t, False), awkward(t, False)),
        )
        cases += self.cases("Relu Relu6", FLOATS, lambda t: {"features": awkward(t, False)})
        self.compare(cases, any_zero=True)

    def test_integer_division_and_bits(self):
        def nonzero(dtype):
            values = awkward(dtype)
            return pairs(values[values != dtype.min], values[values != 0])

        cases = self.cases("Div FloorDiv TruncateDiv Mod TruncateMod FloorMod", INTEGERS, nonzero)
        ops = "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift"
        cases += self.cases(ops, INTEGERS, lambda t: pairs(awkward(t), awkward(t)))
        cases += self.cases("Pow", SIGNED, lambda t: pairs(awkward(t), awkward(t)[:6]))
        cases += self.cases("Invert", INTEGERS, lambda t: {"x": awkward(t)})
        cases += self.cases("Neg Abs Sign Square", SIGNED, lambda t: {"x": awkward(t)})
        self.compare(cases)

    def test_exact_functions(self):
        ops = "Neg Abs Square Floor Ceil Round Rint IsNan IsInf IsFinite"
        cases = self.cases(ops, FLOATS, lambda t: {"x": awkward(t)})
        self.compare(cases + self.cases("Sign", FLOATS, lambda t: {"x": awkward(t, False)}))

    def test_functions_agree_to_within_rounding(self):
        def moderate(dtype):
            values = [0, -0.0, 0.1, 0.5, 1, 2.5, 7, -0.3, -1, -4, np.inf, -np.inf, np.nan]
            return np.array(values).astype(dtype.as_numpy_dtype)

        ops = "Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Sin Cos Tan Tanh Sigmoid Erf Erfc"
        ops += " Asin Acos Atan Sinh Cosh"
        cases = self.cases(ops, FLOATS, lambda t: {"x": moderate(t)})
        cases += self.cases("Pow Atan2", FLOATS, lambda t: pairs(moderate(t), moderate(t)))
        self.compare(cases, ROUNDING)

    def test_casts(self):
        def cast(source, target):
            values = np.array([True, False]) if source == tf.bool else awkward(source)
            if source.is_floating and target.is_integer:
                wide = values.astype(np.float64)
                values = values[(wide > target.min - 1) & (wide < min(target.max, 1000))]
            return raw.Cast(x=values, DstT=target)

        dtypes = [tf.bool, *FLOATS, *INTEGERS]
        self.compare(
            [(f"{a.name} to {b.name}", lambda a=a, b=b: cast(a, b)) for a in dtypes for b in dtypes]
        )

    def test_float8_casts(self):
        values = np.concatenate(
            [awkward(tf.float32), self.normal(500) * 200, self.normal(500) / 200]
        )
        kinds = [tf.dtypes.experimental.float8_e5m2, tf.dtypes.experimental.float8_e4m3fn]
        self.compare([(t.name, lambda t=t: tf.cast(tf.cast(values, t), tf.float32)) for t in kinds])

    def test_layout(self):
        numbers = np.arange(24).reshape(2, 3, 4)
        sources = [
            lambda: tf.constant(numbers, tf.float32),
            lambda: tf.constant(numbers, tf.int64),
            lambda: tf.constant(numbers % 3 == 0),
            lambda: tf.constant(numbers.astype(str)),
            lambda: tf.constant(numbers * (1 + 2j)),
            lambda: tf.fill([2, 3, 4], 3.0),
        ]
        mask = np.array([True, False, False, True])
        ops = {
            "reshape": lambda x: [tf.reshape(x, [-1, 6]), tf.reshape(x[:0], [5, -1])],
            "dims": lambda x: [
                tf.expand_dims(x, -2),
                tf.squeeze(x[:1, :1]),
                tf.squeeze(x[:1, :1], [-2]),
            ],
            "transpose": lambda x: [tf.transpose(x, p) for p in itertools.permutations(range(3))],
            "reverse": lambda x: [tf.reverse(x, [0, -1]), tf.reverse(x, [1])],
            "repeat": lambda x: [
                tf.tile(x, [2, 1, 3]),
                tf.tile(x, [1, 0, 1]),
                tf.broadcast_to(x[:, :1], [2, 2, 5, 4]),
            ],
            "slice": lambda x: [
                tf.slice(x, [1, 0, 1], [1, -1, 2]),
                tf.slice(x, [2, 0, 0], [-1, 1, 1]),
            ],
            "split": lambda x: [
                tf.unstack(x, axis=-2),
                tf.split(x, 2, 2),
                tf.split(x, [1, -1, 0], 1),
            ],
            "join": lambda x: [
                tf.concat([x, x[:, :1], x[:, :0]], -2),
                tf.stack([x, x[::-1]], 2),
                raw.Concat(concat_dim=0, values=[x, x]),
            ],
            "gather": lambda x: [
                tf.gather(x, [[2, 0], [1, 1]], axis=1),
                tf.gather(x, 1),
                raw.Gather(params=x, indices=[1, 0]),
            ],
            "select": lambda x: [
                tf.where(mask, x, x[::-1, :1]),
                raw.Select(condition=mask[:2], x=x, y=x[::-1]),
            ],
            "pad": lambda x: raw.PadV2(
                input=x, paddings=[[1, 0], [0, 2], [1, 1]], constant_values=x[1, 1, 1]
            ),
            "shape": lambda x: [
                raw.Shape(input=x),
                raw.Size(input=x),
                raw.Rank(input=x),
                raw.ZerosLike(x=x),
                raw.ShapeN(input=[x, x[0]], out_type=tf.int64),
            ],
        }
        self.compare(
            [
                (f"{name} {i}", lambda op=op, source=source: op(source()))
                for name, op in ops.items()
                for i, source in enumerate(sources)
            ]
        )

    def test_strided_slices(self):
        def bound():
            return self.rng.choice([None, *range(-6, 7)])

        def subscript():
            choices = [
                slice(bound(), bound(), self.rng.choice([None, 1, 2, -1, -3, 9])),
                None,
                int(self.rng.integers(-3, 3)),
            ]
            return choices[self.rng.choice(3, p=[0.6, 0.15, 0.25])]

        numbers = np.arange(180).reshape(3, 4, 5, 3)
        cases = []
        for _ in range(150):
            items = [subscript() for _ in range(self.rng.integers(1, 5))]
            if self.rng.random() < 0.4:
                items.insert(self.rng.integers(len(items) + 1), ...)
            cases.append((str(items), lambda items=items: tf.constant(numbers)[tuple(items)]))
        self.compare(cases)

    def test_reductions(self):
        def reduce(op, values):
            axes = [[0], [-1], [0, 2], [0, 1, 2], []]
            return [
                getattr(raw, op)(input=values, axis=tf.constant(a, tf.int32), keep_dims=len(a) == 2)
                for a in axes
            ]

        integers, reals = self.rng.integers(-99, 99, (3, 4, 5)), self.normal(3, 4, 5)
        cases = [
            (f"{op} {values.dtype}", lambda op=op, values=values: reduce(op, values))
            for op in ["Sum", "Mean", "Prod", "Max", "Min"]
            for values in [
                integers,
                integers.astype(np.int32),
                integers.astype(np.int8),
                reals,
                reals[:0],
            ]
        ]
        cases += [(op, lambda op=op: reduce(op, integers > 50)) for op in ["All", "Any"]]
        cases += [
            (
                "NaN",
                lambda: [reduce(op, np.where(reals > 1.5, np.nan, reals)) for op in ["Max", "Min"]],
            ),
            ("positions", lambda: [tf.argmax(reals, 1), tf.argmin(integers // 50, -1, tf.int32)]),
            (
                "product",
                lambda: [
                    tf.matmul(reals[0], reals[1], transpose_a=a, transpose_b=not a)
                    for a in [False, True]
                ],
            ),
        ]
        self.compare(cases, ROUNDING)

    def test_ranges(self):
        # Some builds of TensorFlow multiply and add with one rounding, and others with two.
        ranges = [(0, 10, 3), (5, -5, -2), (3, 3, 1), (0.0, 1.0, 0.1), (1.0, -30.0, -0.07)]
        ranges += [(0.3, 0.9, 0.3), (0.1, 9, 0.1, tf.float64)]
        self.compare([(str(r), lambda r=r: tf.range(*r)) for r in ranges], ROUNDING)

    def test_generators(self):
        cases = [
            ("ones", lambda: raw.OnesLike(x=self.normal(2, 3))),
            ("pad", lambda: tf.pad(self.normal(2, 3), [[1, 2], [0, 1]])),
            ("sum", lambda: tf.add_n([self.normal(5), self.normal(5), self.normal(5)])),
            ("bias", lambda: tf.nn.bias_add(self.normal(2, 3, 4), self.normal(4))),
            ("bias first", lambda: tf.nn.bias_add(self.normal(2, 3, 4, 2), self.normal(3), "NCHW")),
            (
                "logic",
                lambda: tf.logical_not(tf.logical_or(tf.logical_and([True, False], True), False)),
            ),
            ("text", lambda: tf.equal(["a", "b"], "a")),
            ("order", lambda: tf.math.invert_permutation([2, 0, 1])),
            ("shapes", lambda: raw.BroadcastArgs(s0=[3, 1], s1=[2, 1, 4])),
            (
                "long",
                lambda: tf.constant(self.normal(3, 1111)) * self.normal(1111) / self.normal(3, 1),
            ),
        ]
        self.compare(cases)


class Graphs(NumericTest):
    def test_errors_stay_for_run_time(self):
        def make():
            zero = raw.Identity(input=0)
            return [
                raw.FloorDiv(x=1, y=zero),
                raw.Pow(x=2, y=zero - 1),
                tf.gather([1], zero + 1),
                tf.cast(np.float32("nan"), tf.int32),
            ]

        counts = count_ops(rewrite(build(make), STEP))
        self.assertEqual([counts[op] for op in ["FloorDiv", "Pow", "GatherV2", "Cast"]], [1] * 4)

    def test_known_part_of_a_shape(self):
        def make():
            x = placeholder([None, 3, 4])
            shape = raw.Shape(input=x)
            return tf.reshape(x, [shape[0], shape[1] * shape[2]])

        self.check(build(make), STEP, {"x": self.normal(2, 3, 4)}, {"Mul": 0, "StridedSlice": 1})

    def test_a_shape_still_waits_for_an_assertion(self):
        def make():
            x = placeholder([2])
            with tf.control_dependencies([tf.Assert(x[0] > 0, [x])]):
                return raw.Shape(input=x * 2) + 1

        folded = self.check(build(make), STEP, {"x": [1, 1]}, {"Shape": 0})
        with session_for(folded) as session, self.assertRaises(tf.errors.InvalidArgumentError):
            session.run("y:0", {"x:0": [-1, 1]})

    def test_branches_and_loops(self):
        def make():
            x = placeholder([2])

            def body(i, v):
                size = tf.cast(raw.Size(input=v), tf.float32)
                v = tf.cond(i > 1, lambda: tf.sqrt([4.0, 9.0]), lambda: v * tf.sqrt(size))
                return i + tf.abs(-1), v + tf.cast(raw.Shape(input=x), tf.float32)

            return tf.while_loop(lambda i, _: i < tf.square(2), body, [0, x])[1] + x

        for toggle in [tf.compat.v1.disable_control_flow_v2, tf.compat.v1.enable_control_flow_v2]:
            toggle()
            self.check(
                build(make), STEP, {"x": self.normal(2)}, {"Square": 0, "Abs": 0}, tolerance=1e-6
            )

    def test_random_ops_stay(self):
        graph = build(lambda: tf.random.uniform([2 + 1], seed=1) * tf.sqrt(4.0))
        self.check(graph, STEP, {}, {"RandomUniform": 1, "Sqrt": 0})


if __name__ == "__main__":
    unittest.main()
