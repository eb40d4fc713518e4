"""Random uses of each op that graft computes.

A case takes a Draw and gives the op's arguments. Where TensorFlow's CPU kernel lacks what they ask
for, as with channels first, it gives a Reference that computes the same from other ops.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

CASES = {}
EPSILON = 1 / 128


@dataclass
class Reference:
    arguments: dict
    compute: Callable


def case(ops):
    def register(function):
        CASES.update(dict.fromkeys(ops.split(), function))
        return function

    return register


def apply(op, arguments):
    """Arguments that are a list go to the op's inputs in order."""
    if isinstance(arguments, list):
        arguments = inputs(op, *arguments)
    definition = op_def_registry.get(op)
    inferred = {name for arg in definition.input_arg for name in [arg.type_attr, arg.number_attr]}
    optional = {attr.name for attr in definition.attr if attr.HasField("default_value")}
    defaults = dict.fromkeys(optional - inferred)
    return tf.nest.flatten(
        op_def_library.apply_op(op, name=op.strip("_"), **{**defaults, **arguments})
    )


def inputs(op, *values, **attrs):
    names = [arg.name for arg in op_def_registry.get(op).input_arg]
    return {**dict(zip(names, values)), **attrs}


class Draw:
    """The random choices for one use of one op in one dtype."""

    def __init__(self, rng, op, dtype):
        self.rng, self.op, self.dtype = rng, op, dtype

    def args(self, *values, **attrs):
        return inputs(self.op, *values, **attrs)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, low, high, count):
        return [self.int(low, high) for _ in range(count)]

    def flag(self):
        return self.int(0, 1) == 1

    def choice(self, *options):
        return options[self.int(0, len(options) - 1)]

    def shape(self, least_rank=0, most_rank=4, empty=True):
        sizes = self.ints(1, 4, self.int(least_rank, most_rank))
        if sizes and empty and self.int(0, 9) == 0:
            sizes[self.int(0, len(sizes) - 1)] = 0
        return sizes

    def axis(self, shape):
        return self.int(-len(shape), len(shape) - 1)

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        return [self.choice(size, size, 1) for size in shape[self.int(0, len(shape)) :]]

    def values(self, shape, low=-3, high=3, dtype=None):
        """Some tensors repeat one value, which a graph stores once."""
        dtype = dtype or self.dtype
        size = () if self.int(0, 11) == 0 and all(shape) else shape
        if dtype.is_floating:
            numbers = self.rng.uniform(low, high, size)
        elif dtype.is_bool:
            numbers = self.rng.integers(0, 2, size)
        else:
            numbers = self.rng.integers(max(int(np.ceil(low)), dtype.min), int(high) + 1, size)
        numbers = np.asarray(numbers).astype(dtype.as_numpy_dtype)
        return tf.constant(numbers, dtype, shape)

    def floats(self, shape, low=-3, high=3):
        return self.values(shape, low, high, tf.float32)

    def ties(self, shape):
        return tf.constant(self.rng.integers(0, 4, shape).astype(self.dtype.as_numpy_dtype))

    def indices(self, size, shape):
        return self.index(self.rng.integers(0, size, shape))

    def index(self, numbers):
        return np.array(numbers, self.choice(np.int32, np.int64))


def int32(numbers):
    return np.array(numbers, np.int32)


# Elementwise ops


@case(
    "Abs Asinh Atan Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Invert IsFinite IsInf IsNan "
    "LogicalNot Neg Relu Rint Selu Sigmoid Sign Sin Sinh Softplus Softsign Square Tanh "
    "DeepCopy GuaranteeConst Identity L2Loss OnesLike PreventGradient Rank Snapshot StopGradient "
    "ZerosLike"
)
def unary(d):
    return [d.values(d.shape())]


@case("Relu6 Round")
def wide(d):
    return [d.values(d.shape(), -9, 9)]


@case("Acosh Inv Lgamma Log Log1p Reciprocal Rsqrt Sqrt")
def above_one(d):
    return [d.values(d.shape(), 1.1, 9)]


@case("Acos Asin Atanh Tan")
def below_one(d):
    return [d.values(d.shape(), -0.9, 0.9)]


@case("LeakyRelu")
def leaky_relu(d):
    return d.args(d.values(d.shape()), alpha=d.choice(0.2, 0.0, -1.5, 3.0))


@case("CheckNumerics CheckNumericsV2")
def check_numerics(d):
    return d.args(d.values(d.shape()), message="")


@case(
    "Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor DivNoNan LeftShift LogicalAnd LogicalOr "
    "Maximum Minimum Mul MulNoNan RightShift SquaredDifference Sub"
)
def binary(d):
    shape = d.choice(d.shape(), d.shape(), [2, 700])
    return [d.values(d.narrowed(shape)), d.values(d.narrowed(shape))]


@case("Div FloorDiv FloorMod Mod RealDiv TruncateDiv TruncateMod Xdivy Xlog1py Xlogy")
def positive_second(d):
    shape = d.shape()
    return [d.ties(shape) if d.flag() else d.values(shape), d.values(d.narrowed(shape), 1, 4)]


@case("Pow")
def power(d):
    shape = d.shape()
    return [d.values(shape, 0.5, 3), d.values(d.narrowed(shape), 0, 3)]


@case("Equal Greater GreaterEqual Less LessEqual NotEqual")
def comparison(d):
    shape = d.shape()
    if d.op in ("Equal", "NotEqual") and d.int(0, 3) == 0:
        return d.args(d.ties([2]), d.ties([3]), incompatible_shape_error=False)
    return [d.ties(shape), d.ties(d.narrowed(shape))]


@case("AddN AccumulateNV2")
def add_n(d):
    shape = d.shape()
    terms = [d.values(shape) for _ in range(d.int(1, 4))]
    terms.append(terms[0])
    if d.op == "AddN":
        return [terms]
    return Reference(d.args(terms, shape=shape), lambda: tf.add_n(terms))


@case("BiasAdd BiasAddV1")
def bias_add(d):
    shape = d.shape(2, 5)
    if d.op == "BiasAdd" and len(shape) > 2 and d.flag():
        return d.args(d.values(shape), d.values(shape[1:2]), data_format="NCHW")
    return [d.values(shape), d.values(shape[-1:])]


@case("ClipByValue")
def clip(d):
    shape = d.shape()
    return [d.values(shape), *(d.values(d.choice(shape, []), a, b) for a, b in [(-2, 1), (1, 3)])]


@case("Select SelectV2")
def select(d):
    shape = d.shape(1)
    if d.op == "Select":
        shapes = [d.choice(shape, shape[:1], []), shape, shape]
    else:
        shapes = [d.narrowed(shape) for _ in range(3)]
    return [d.values(shapes[0], dtype=tf.bool), d.values(shapes[1]), d.values(shapes[2])]


@case("Cast")
def cast(d):
    target = d.choice(tf.bool, tf.uint8, tf.int32, tf.int64, tf.half, tf.bfloat16, tf.float32)
    return d.args(d.values(d.shape(), 0, 100), DstT=target, Truncate=d.flag())


@case("Bitcast")
def bitcast(d):
    target = d.choice(tf.uint8, tf.int16, tf.int32, tf.int64)
    last = [target.size // d.dtype.size] if target.size > d.dtype.size else []
    return d.args(d.values(d.shape() + last), type=target)


# Shapes and layout


@case("Shape ShapeN Size")
def measure(d):
    x = d.values(d.shape())
    given = [x, d.values(d.shape())] if d.op == "ShapeN" else x
    return d.args(given, out_type=d.choice(tf.int32, tf.int64))


@case("BroadcastArgs")
def broadcast_args(d):
    shape = d.shape()
    return [np.array(d.narrowed(shape), d.dtype.as_numpy_dtype) for _ in range(2)]


@case("EnsureShape")
def ensure_shape(d):
    shape = d.shape()
    return d.args(d.values(shape), shape=[d.choice(size, None) for size in shape])


@case("Fill")
def fill(d):
    return [d.index(d.shape()), d.values([])]


@case("Range")
def count(d):
    scale = 0.25 if d.dtype.is_floating else 1
    sign = d.choice(scale, -scale)
    bounds = d.int(-5, 0) * sign, d.int(0, 12) * sign, d.int(1, 3) * sign
    return [tf.constant(bound, d.dtype) for bound in bounds]


@case("LinSpace")
def lin_space(d):
    return [d.values([]), d.values([]), d.int(1, 9)]


@case("OneHot")
def one_hot(d):
    shape = d.shape(0, 3)
    indices = d.indices(7, shape) - 1
    return d.args(indices, d.int(0, 5), d.values([]), d.values([]), axis=d.int(-1, len(shape)))


@case("Reshape")
def reshape(d):
    shape = d.shape(1)
    sizes = list(d.rng.permutation(shape))
    if d.flag() and 0 not in sizes:
        sizes[: d.int(1, 2)] = [-1]
    return [d.values(shape), d.index(sizes)]


@case("ExpandDims")
def expand_dims(d):
    shape = d.shape()
    return [d.values(shape), d.index(d.axis([*shape, 1]))]


@case("Squeeze")
def squeeze(d):
    shape = [d.choice(1, size) for size in d.shape()]
    axes = [i - len(shape) * d.flag() for i, size in enumerate(shape) if size == 1 and d.flag()]
    return d.args(d.values(shape), squeeze_dims=axes)


@case("Transpose ConjugateTranspose")
def transpose(d):
    shape = d.shape(0, 5)
    return [d.values(shape), d.index(d.rng.permutation(len(shape)))]


@case("InvertPermutation")
def invert_permutation(d):
    return [d.rng.permutation(d.int(0, 90)).astype(d.dtype.as_numpy_dtype)]


def some_axes(d, shape):
    return d.index([i - len(shape) * d.flag() for i in range(len(shape)) if d.flag()])


@case("ReverseV2")
def reverse(d):
    shape = d.shape()
    return [d.values(shape), some_axes(d, shape)]


@case("ReverseSequence")
def reverse_sequence(d):
    shape = d.shape(2)
    batch, time = map(int, d.rng.permutation(len(shape))[:2])
    lengths = d.indices(shape[time] + 1, shape[batch])
    return d.args(d.values(shape), lengths, seq_dim=time, batch_dim=batch)


@case("Roll")
def roll(d):
    shape = d.shape(1, empty=False)
    axes = [d.axis(shape) for _ in range(d.int(1, 3))]
    return [d.values(shape), d.index(d.ints(-9, 9, len(axes))), d.index(axes)]


@case("BroadcastTo")
def broadcast_to(d):
    shape = d.shape()
    return [d.values(d.narrowed(shape)), d.index(shape)]


@case("Tile")
def tile(d):
    shape = d.shape()
    return [d.values(shape), d.index(d.ints(d.int(0, 4) > 0, 3, len(shape)))]


@case("Pad PadV2 MirrorPad")
def pad(d):
    shape = d.shape(1, empty=d.op != "MirrorPad")
    mode = d.choice("REFLECT", "SYMMETRIC")
    paddings = d.index([d.ints(0, max(size - (mode == "REFLECT"), 0), 2) for size in shape])
    if d.op == "MirrorPad":
        return d.args(d.values(shape), paddings, mode=mode)
    return [d.values(shape), paddings, d.values([])]


@case("MatrixBandPart")
def band_part(d):
    shape = d.shape(2)
    return [d.values(shape), d.int(-1, shape[-2]), d.int(-1, shape[-1])]


@case(
    "MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 "
    "MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3"
)
def diagonals(d):
    *batch, rows, columns = shape = d.shape(2, empty=False)
    low, high = sorted(d.ints(1 - rows, columns - 1, 2)) if "V" in d.op else (0, 0)
    longest = min(rows + min(high, 0), columns - max(low, 0))
    packed = d.values(batch + [high - low + 1] * (low < high) + [longest])
    k = [low, high] if low < high or d.flag() else low
    align = d.choice("LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT")
    attrs = {"align": align} if d.op.endswith("3") else {}
    if "Part" in d.op:
        return d.args(d.values(shape), k, d.values([]), **attrs)
    if "Set" in d.op:
        return d.args(d.values(shape), packed, k, **attrs)
    return d.args(packed, k, rows, d.choice(columns, columns, -1), d.values([]), **attrs)


@case("Concat ConcatV2")
def concat(d):
    shape = d.shape(1)
    axis, parts = d.axis(shape), []
    for size in d.ints(0, 3, d.int(2, 4)):
        shape[axis] = size
        parts.append(d.values(shape))
    return [axis, parts] if d.op == "Concat" else [parts, d.index(axis)]


@case("Pack")
def pack(d):
    shape = d.shape()
    return d.args([d.values(shape) for _ in range(d.int(1, 3))], axis=d.axis([*shape, 1]))


@case("Unpack")
def unpack(d):
    shape = d.shape(1, empty=False)
    axis = d.axis(shape)
    return d.args(d.values(shape), num=shape[axis], axis=axis)


@case("Split SplitV")
def split(d):
    shape = d.shape(1)
    axis, parts = d.axis(shape), d.int(2, 3)
    if d.op == "Split":
        shape[axis] *= parts
        return d.args(axis, d.values(shape), num_split=parts)
    sizes = d.ints(0, 3, parts)
    shape[axis] = sum(sizes)
    sizes[0] = d.choice(-1, sizes[0])
    return d.args(d.values(shape), d.index(sizes), axis, num_split=parts)


@case("Slice")
def plain_slice(d):
    shape = d.shape()
    begin = [d.int(0, size // 2) for size in shape]
    return [d.values(shape), int32(begin), int32([d.int(-1, n - b) for n, b in zip(shape, begin)])]


@case("StridedSlice")
def strided_slice(d):
    shape = d.shape(2, empty=False)
    number = d.int(1, len(shape))
    masks = {f"{name}_mask": d.int(0, 2**number - 1) for name in ["end", "new_axis", "shrink_axis"]}
    single = [masks["shrink_axis_mask"] >> i & 1 for i in range(number)]
    return d.args(
        d.values(shape),
        [d.int(-1, 0) if is_single else d.int(-5, 5) for is_single in single],
        d.ints(-5, 5, number),
        [1 if is_single else d.choice(1, 1, 2, -1, -2) for is_single in single],
        begin_mask=d.int(0, 2**number - 1) & ~masks["shrink_axis_mask"],
        ellipsis_mask=d.flag() << d.int(0, number - 1),
        **masks,
    )


@case("SpaceToBatchND BatchToSpaceND")
def batch_blocks(d):
    block = d.ints(1, 3, d.int(1, 3))
    margins = [d.ints(0, 1, 2) for _ in block]
    sizes = [d.int(2, 3) for _ in block]
    if d.op == "SpaceToBatchND":
        shape = [d.int(1, 2), *(n * b - sum(m) for n, b, m in zip(sizes, block, margins))]
    else:
        shape = [d.int(1, 2) * int(np.prod(block)), *sizes]
    return [d.values(shape + d.shape(0, 2)), d.index(block), d.index(margins)]


# Reductions and searches


@case("All Any Max Mean Min Prod Sum")
def reduction(d):
    is_long = d.op != "Prod" and d.dtype.size > 2 and d.int(0, 3) == 0
    shape = d.choice([3, 601], [601, 3]) if is_long else d.shape(0, 3)
    x = d.values(shape, 0.7, 1.3) if d.op == "Prod" and d.dtype.is_floating else d.values(shape)
    return d.args(x, some_axes(d, shape), keep_dims=d.flag())


@case("Cumprod Cumsum")
def scan(d):
    shape = d.shape(1)
    return d.args(d.values(shape), d.index(d.axis(shape)), exclusive=d.flag(), reverse=d.flag())


@case("ArgMax ArgMin")
def find_extreme(d):
    shape = d.shape(1, empty=False)
    x = d.choice(d.values, d.ties)(shape)
    return d.args(x, d.axis(shape), output_type=d.choice(tf.int32, tf.int64))


@case("TopK TopKV2")
def top_k(d):
    shape = [*d.shape(0, 2), d.int(1, 20)]
    x, k, is_sorted = d.choice(d.values, d.ties)(shape), d.int(0, shape[-1]), d.flag()
    if d.op == "TopKV2":
        return d.args(x, k, sorted=is_sorted, index_type=d.choice(tf.int32, tf.int64))
    return Reference(d.args(x, k=k, sorted=is_sorted), lambda: tf.math.top_k(x, k, is_sorted))


@case("Unique UniqueWithCounts")
def unique(d):
    return d.args(d.ties([d.int(0, 12)]), out_idx=d.choice(tf.int32, tf.int64))


@case("ListDiff")
def list_difference(d):
    return d.args(
        d.ties([d.int(0, 9)]), d.ties([d.int(0, 3)]), out_idx=d.choice(tf.int32, tf.int64)
    )


@case("LowerBound UpperBound")
def bound(d):
    rows = d.int(1, 3)
    ordered = np.sort(d.rng.integers(0, 4, [rows, d.int(0, 9)])).astype(d.dtype.as_numpy_dtype)
    return d.args(ordered, d.ties([rows, d.int(0, 5)]), out_type=d.choice(tf.int32, tf.int64))


@case("Bucketize")
def bucketize(d):
    boundaries = sorted(n / 2 for n in d.ints(-2, 6, d.int(0, 6)))
    return d.args(d.choice(d.values, d.ties)(d.shape()), boundaries=boundaries)


@case("Where")
def where(d):
    return [d.ties(d.shape(1))]


# Indexing


@case("Gather GatherV2")
def gather(d):
    shape = d.shape(1, empty=False)
    if d.op == "Gather":
        return [d.values(shape), d.indices(shape[0], d.shape(0, 2))]
    axis = d.int(0, len(shape) - 1)
    batch = d.int(0, axis)
    indices = d.indices(shape[axis], shape[:batch] + d.shape(0, 2))
    return d.args(d.values(shape), indices, axis - len(shape) * d.flag(), batch_dims=batch)


def coordinates(d, shape, policy):
    depth, outer = d.int(1, len(shape)), d.shape(1, 2)
    columns = [d.rng.integers(0, size + (policy == "IGNORE"), outer) for size in shape[:depth]]
    return d.index(np.stack(columns, -1)), outer + shape[depth:]


@case("GatherNd")
def gather_nd(d):
    shape, policy = d.shape(1, empty=False), d.choice("", "IGNORE")
    return d.args(d.values(shape), coordinates(d, shape, policy)[0], bad_indices_policy=policy)


@case(
    "ScatterNd TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub "
    "TensorScatterUpdate"
)
def scatter(d):
    shape, policy = d.shape(1, empty=False), d.choice("", "IGNORE")
    indices, updates = coordinates(d, shape, policy)
    if d.op == "ScatterNd":
        sizes = np.array(shape, indices.dtype)
        return d.args(indices, d.values(updates), sizes, bad_indices_policy=policy)
    return d.args(d.values(shape), indices, d.values(updates), bad_indices_policy=policy)


@case("SparseToDense")
def sparse_to_dense(d):
    shape = d.shape(1, 3)
    indices = d.index(np.argwhere(d.rng.integers(0, 2, shape)))
    values = d.values(d.choice([], [len(indices)]))
    return [indices, np.array(shape, indices.dtype), values, d.values([])]


@case("Bincount DenseBincount")
def bincount(d):
    shape, is_binary = d.shape(1, 2, empty=False), d.flag()
    arguments = [int32(d.indices(6, shape)), d.int(1, 7), d.values(d.choice(shape, [0]))]
    if d.op == "Bincount" or arguments[2].shape == shape:
        return arguments
    return d.args(*arguments, binary_output=is_binary)


@case("DynamicPartition")
def partition(d):
    outer, parts = d.shape(0, 2), d.int(1, 4)
    data = d.values(outer + d.shape(0, 2))
    return d.args(data, int32(d.indices(parts, outer)), num_partitions=parts)


@case("DynamicStitch ParallelDynamicStitch")
def stitch(d):
    row, shapes = d.shape(0, 2), [d.shape(0, 2) for _ in range(d.int(1, 3))]
    sizes = [int(np.prod(shape)) for shape in shapes]
    order = np.split(d.rng.permutation(sum(sizes)), np.cumsum(sizes))
    indices = [int32(part).reshape(shape) for part, shape in zip(order, shapes)]
    if d.op == "DynamicStitch":
        indices = [part // 2 for part in indices]
    return [indices, [d.values(shape + row) for shape in shapes]]


@case("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum")
def segments(d):
    shape = d.shape(1, 3)
    return [d.values(shape), np.sort(d.indices(4, shape[:1]))]


@case("UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum")
def unsorted_segments(d):
    outer = d.shape(1, 2)
    return [d.values(outer + d.shape(0, 2), -2, 2), d.indices(5, outer) - 1, d.index(d.int(4, 5))]


@case(
    "SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum SparseSegmentMeanWithNumSegments "
    "SparseSegmentSqrtNWithNumSegments SparseSegmentSumWithNumSegments"
)
def sparse_segments(d):
    shape, picks = d.shape(1, 3, empty=False), [d.int(0, 9)]
    return [d.values(shape), d.indices(shape[0], picks), np.sort(d.indices(4, picks)), d.int(4, 6)]


# Products


def matrices(d, batches, dtypes=(None, None)):
    rows, depth, columns = (d.choice(0, 1, 2, 3, 5, 7, 7, 19) for _ in range(3))
    flips = d.flag(), d.flag()
    shapes = [[rows, depth], [depth, columns]]
    factors = [
        d.values(batch + (shape[::-1] if flip else shape), -2, 2, dtype)
        for batch, shape, flip, dtype in zip(batches, shapes, flips, dtypes)
    ]
    return factors, flips


@case("MatMul")
def mat_mul(d):
    factors, flips = matrices(d, [[], []])
    return d.args(*factors, transpose_a=flips[0], transpose_b=flips[1])


@case("BatchMatMul BatchMatMulV2 BatchMatMulV3")
def batch_mat_mul(d):
    batch = d.shape(0, 2)
    batches = [batch if d.op == "BatchMatMul" else d.narrowed(batch) for _ in range(2)]
    dtypes, result = (None, None), {}
    if d.op == "BatchMatMulV3":
        result = {"Tout": d.dtype}
        if d.dtype.size == 1:
            dtypes, result = (d.dtype, d.choice(tf.int8, tf.uint8)), {"Tout": tf.int32}
    factors, flips = matrices(d, batches, dtypes)
    return d.args(*factors, adj_x=flips[0], adj_y=flips[1], **result)


@case("Einsum")
def einsum(d):
    sizes, batch = dict(zip("abcd", d.ints(1, 3, 4))), d.shape(0, 2)
    terms, operands = [], []
    for _ in range(d.choice(1, 2, 2)):
        labels = [d.choice(*sizes) for _ in range(d.int(0, 3))]
        shapes = [[sizes[label]] for label in labels]
        if d.flag():
            at = d.int(0, len(labels))
            labels.insert(at, "...")
            shapes.insert(at, d.narrowed(batch))
        terms.append(labels)
        operands.append(d.values([size for shape in shapes for size in shape], -1, 2))
    used = sorted({label for term in terms for label in term})
    output = [label for label in used if label == "..." or d.int(0, 2)]
    output += [label for label in output if label != "..." and d.int(0, 9) == 0]
    equation = ",".join(map("".join, terms)) + "->" + "".join(d.rng.permutation(output))
    return d.args(operands, equation=equation)


# Windows


def channels_first(x):
    return tf.transpose(x, [0, len(x.shape) - 1, *range(1, len(x.shape) - 1)])


def in_format(d, arguments, image, compute=None):
    """Half the time, moves the channels of the argument `image` and of the lists to the front."""
    compute = compute or (lambda: apply(d.op, arguments))
    if d.flag():
        return Reference(arguments, compute)
    moved = dict(arguments, data_format="NCHW" if len(arguments[image].shape) == 4 else "NCDHW")
    moved[image] = channels_first(arguments[image])
    for name in moved.keys() & {"strides", "dilations", "ksize", "input_sizes"}:
        moved[name] = [moved[name][0], moved[name][-1], *moved[name][1:-1]]
    if "explicit_paddings" in moved:
        moved["explicit_paddings"] = [0, 0, *moved["explicit_paddings"][:-2]]

    def compute_moved():
        first, *others = tf.nest.flatten(compute())
        return [channels_first(first), *others]

    return Reference(moved, compute_moved)


class Convolution:
    """A random geometry, and what it computes by way of slices and products."""

    def __init__(self, d):
        axes = 3 if "3D" in d.op else 2
        self.window, self.strides = d.ints(1, d.choice(1, 3, 3), axes), d.ints(1, 3, axes)
        self.dilations = d.ints(1, d.int(1, 2), axes)
        if axes == 3:  # TensorFlow's shape function mixes these two up.
            self.dilations[2] = self.dilations[1]
        self.reach = [(w - 1) * r + 1 for w, r in zip(self.window, self.dilations)]
        self.sizes = [reach + d.int(0, 4) for reach in self.reach]
        explicit = ["EXPLICIT"] if axes == 2 and "FusedDepth" not in d.op else []
        padding = d.choice("SAME", "VALID", *explicit)
        self.attrs = {
            "padding": padding,
            "strides": [1, *self.strides, 1],
            "dilations": [1, *self.dilations, 1],
        }
        self.paddings = [d.ints(0, 3 * (padding == "EXPLICIT"), 2) for _ in range(axes)]
        if padding == "EXPLICIT":
            self.attrs["explicit_paddings"] = [0, 0, *np.ravel(self.paddings).tolist(), 0, 0]
        if padding == "SAME":
            ends = zip(self.sizes, self.strides, self.reach)
            totals = [max(reach - 1 - (size - 1) % stride, 0) for size, stride, reach in ends]
            self.paddings = [[total // 2, total - total // 2] for total in totals]

        is_depthwise = "Depthwise" in d.op
        self.groups = d.choice(1, 3, 9) if is_depthwise else d.choice(1, 1, 2, 5)
        self.depth, self.each = 1 if is_depthwise else d.int(1, 3), d.int(1, 3)
        self.outputs = self.groups * self.each
        last = [self.groups, self.each] if is_depthwise else [self.depth, self.outputs]
        self.filter = d.values(self.window + last, -1, 1)
        self.shape = [d.choice(0, 1, 1, 1, 2, 2, 3), *self.sizes, self.groups * self.depth]
        spans = zip(self.sizes, self.paddings, self.reach, self.strides)
        self.grid = [(size + sum(pads) - reach) // step + 1 for size, pads, reach, step in spans]

    def selection(self):
        """1 where an element of the window at a place lies on a pixel."""
        matrix = np.ones((1, 1, 1))
        for i, size in enumerate(self.sizes):
            place, tap, pixel = np.ogrid[: self.grid[i], : self.window[i], :size]
            at = place * self.strides[i] + tap * self.dilations[i] - self.paddings[i][0]
            matrix = np.kron(matrix, at == pixel)
        return matrix

    def compute(self, x, transposed=False):
        selection, weights = self.selection(), numbers(self.filter)
        weights = weights.reshape(-1, self.depth, self.groups, self.each)
        if transposed:
            features = numbers(x).reshape(-1, len(selection), self.groups, self.each)
            result = np.einsum("wtp,tdgo,bwgo->bpgd", selection, weights, features, optimize=True)
            return result.reshape(self.shape)
        images = numbers(x).reshape(-1, selection.shape[2], self.groups, self.depth)
        result = np.einsum("wtp,tdgo,bpgd->bwgo", selection, weights, images, optimize=True)
        return result.reshape(self.shape[0], *self.grid, self.outputs)

    def suits_tensorflow(self, op):
        is_plain = self.groups == 1 or "Depthwise" in op
        is_even = "Depthwise" not in op or self.strides[0] == self.strides[1]
        # In three dimensions, it shifts windows that leave wide gaps, as its other kernels do not.
        has_gaps = "3D" in op and any(s > w + 1 for s, w in zip(self.strides, self.window))
        is_simple = is_plain and is_even and not has_gaps and max(self.dilations) == 1
        return self.shape[0] > 0 and (op == "Conv2D" or is_simple)


def numbers(constant):
    return tf.get_static_value(constant).astype(np.float64)


def as_constant(d, array):
    return tf.constant(array.astype(d.dtype.as_numpy_dtype))


@case("Conv2D Conv3D DepthwiseConv2dNative")
def convolution(d):
    conv = Convolution(d)
    x = d.values(conv.shape)
    compute = None if conv.suits_tensorflow(d.op) else lambda: as_constant(d, conv.compute(x))
    return in_format(d, d.args(x, conv.filter, **conv.attrs), "input", compute)


@case("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput")
def transposed_convolution(d):
    conv = Convolution(d)
    y = d.values([conv.shape[0], *conv.grid, conv.outputs])

    def compute():
        return as_constant(d, conv.compute(y, transposed=True))

    arguments = d.args(conv.shape, conv.filter, y, **conv.attrs)
    return in_format(d, arguments, "out_backprop", None if conv.suits_tensorflow(d.op) else compute)


@case("_FusedConv2D _FusedDepthwiseConv2dNative _FusedMatMul")
def fused(d):
    if d.op == "_FusedMatMul":
        factors, flips = matrices(d, [[], []])
        attrs = {"transpose_a": flips[0], "transpose_b": flips[1]}
        product = tf.matmul(*factors, **attrs)
    else:
        conv = Convolution(d)
        factors, attrs = [d.values(conv.shape), conv.filter], conv.attrs
        product = as_constant(d, conv.compute(factors[0]))
    steps = [
        d.choice("BiasAdd", "FusedBatchNorm"),
        *[d.choice("Relu", "Relu6", "Elu", "LeakyRelu")] * d.flag(),
    ]
    args = [d.values(product.shape[-1:], 0.5, 2) for _ in range(1 if "BiasAdd" in steps else 4)]
    attrs = dict(attrs, fused_ops=steps, epsilon=EPSILON, leakyrelu_alpha=0.375)
    if d.op == "_FusedConv2D":
        attrs.update(num_args=len(args), host_args=[])

    def compute():
        if "BiasAdd" in steps:
            y = product + args[0]
        else:
            y = tf.nn.batch_normalization(product, args[2], args[3], args[1], args[0], EPSILON)
        if "LeakyRelu" in steps:
            return tf.nn.leaky_relu(y, 0.375)
        return apply(steps[1], [y]) if len(steps) > 1 else y

    return Reference(d.args(*factors, args, **attrs), compute)


@case("AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolV2")
def pool(d):
    axes = 3 if "3D" in d.op else 2
    window = d.ints(1, 3, axes)
    # In three dimensions, TensorFlow shifts windows that leave wide gaps.
    strides = [d.int(1, 3 if axes == 2 else size + 1) for size in window]
    x = d.values([d.int(1, 2), *(size + d.int(0, 4) for size in window), d.choice(1, 3, 6)], -9, 9)
    attrs = {"ksize": [1, *window, 1], "strides": [1, *strides, 1]}
    attrs["padding"] = d.choice("SAME", "VALID", *["EXPLICIT"] * (d.op == "MaxPool"))
    if attrs["padding"] == "EXPLICIT":
        paddings = [d.int(0, size - 1) for size in window for _ in range(2)]
        attrs["explicit_paddings"] = [0, 0, *paddings, 0, 0]
    elif d.op in ("MaxPool", "MaxPoolV2") and x.shape[-1] == 6 and d.flag():
        attrs.update(ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3])
    arguments = d.args(x, **attrs)
    return in_format(d, arguments, next(iter(arguments)))


@case("ExtractImagePatches")
def patches(d):
    lists = {name: [1, *d.ints(1, 3, 2), 1] for name in ["ksizes", "strides", "rates"]}
    x = d.values([d.int(1, 2), *d.ints(7, 9, 2), d.int(1, 3)])
    return d.args(x, padding=d.choice("SAME", "VALID"), **lists)


@case("DepthToSpace SpaceToDepth")
def depth_blocks(d):
    block = d.int(2, 3)
    factors = [1, 1, 1, block * block] if d.op == "DepthToSpace" else [1, block, block, 1]
    x = d.values([size * factor for size, factor in zip(d.ints(1, 2, 4), factors)])
    return in_format(d, d.args(x, block_size=block), "input")


# Normalization


@case("LogSoftmax Softmax")
def softmax(d):
    return [d.values([*d.shape(0, 2), d.choice(1, 3, 8, 600 if d.dtype.size > 2 else 5)])]


@case("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")
def cross_entropy(d):
    shape = d.shape(2, 2, empty=False)
    if d.op.startswith("Sparse"):
        return [d.values(shape), d.indices(shape[1], shape[:1])]
    return [d.values(shape), d.values([d.choice(size, size, 1) for size in shape], 0, 1)]


@case("LRN")
def local_response(d):
    x = d.values([*d.ints(1, 2, 3), d.int(1, 9)])
    return d.args(x, depth_radius=d.int(0, 5), bias=1.5, alpha=0.3, beta=d.choice(0.5, 0.75, 1.0))


@case("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def batch_norm(d):
    shape = d.ints(2, 3, d.int(4, 5 if d.op.endswith("3") else 4))
    parameters = [d.floats(shape[-1:], 0.5, 2) for _ in range(4)]
    attrs = {"is_training": d.flag(), "exponential_avg_factor": d.choice(1.0, 0.25)}
    if len(shape) == 5:
        attrs["data_format"] = "NDHWC"
    arguments = d.args(d.values(shape), *parameters, epsilon=EPSILON, **attrs)
    # The other outputs are unset at inference.
    defined = 5 if attrs["is_training"] else 3
    return in_format(d, arguments, "x", lambda: apply(d.op, arguments)[:defined])


@case("BatchNormWithGlobalNormalization")
def global_batch_norm(d):
    x, scales = d.values(d.ints(1, 3, 4)), d.flag()
    mean, variance, offset, scale = (d.values(x.shape[-1:], 0.5, 2) for _ in range(4))
    return Reference(
        d.args(
            x,
            mean,
            variance,
            offset,
            scale,
            variance_epsilon=EPSILON,
            scale_after_normalization=scales,
        ),
        lambda: tf.nn.batch_normalization(
            x, mean, variance, offset, scale if scales else None, EPSILON
        ),
    )


# Images and quantization


@case("ResizeBicubic ResizeBilinear ResizeNearestNeighbor")
def resize(d):
    mode = d.choice({}, {"align_corners": True}, {"half_pixel_centers": True})
    x = d.values([d.int(1, 2), *d.ints(1, 7, 2), d.int(1, 4)], -9, 9)
    return d.args(x, d.ints(1, 11, 2), **mode)


@case("ResizeArea")
def resize_area(d):
    x = d.values([d.int(1, 2), *d.ints(2, 9, 2), d.int(1, 4)], -9, 9)
    return d.args(x, d.ints(1, 11, 2), align_corners=d.flag())


@case("ScaleAndTranslate")
def scale_and_translate(d):
    filters = "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"
    return d.args(
        d.values([d.int(1, 2), *d.ints(1, 9, 2), d.int(1, 3)], -9, 9),
        d.ints(1, 11, 2),
        d.floats([2], 0.3, 3),
        d.floats([2], -1, 1),
        kernel_type=d.choice(*filters.split()),
        antialias=d.flag(),
    )


@case("CropAndResize")
def crop_and_resize(d):
    boxes = d.int(0, 4)
    return d.args(
        d.values([2, *d.ints(1, 7, 2), d.int(1, 3)], -9, 9),
        d.floats([boxes, 4], -0.2, 1.2),
        int32(d.indices(2, boxes)),
        d.ints(1, 5, 2),
        method=d.choice("bilinear", "nearest"),
        extrapolation_value=7.0,
    )


@case(
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
    "NonMaxSuppressionV5"
)
def suppression(d):
    boxes, overlap = d.int(0, 30), d.choice(0.0, 0.125, 0.5, 1.0)
    corners = tf.constant(d.rng.integers(0, 8, [boxes, 4]), d.dtype)
    given = [corners, d.choice(d.values, d.ties)([boxes]), d.int(0, 20)]
    if d.op == "NonMaxSuppression":
        return d.args(*given, iou_threshold=overlap)
    padding = {"pad_to_max_output_size": d.flag()} if d.op[-1] in "45" else {}
    thresholds = [tf.constant(value, d.dtype) for value in [overlap, d.choice(-9.0, 1.0), 0]]
    return d.args(*given, *thresholds, **padding)


@case("Dequantize")
def dequantize(d):
    shape, dtype = (
        d.shape(1, empty=False),
        d.choice(tf.qint8, tf.quint8, tf.qint16, tf.quint16, tf.qint32),
    )
    mode = d.choice("MIN_COMBINED", "MIN_FIRST", "SCALED")
    axis = -1 if mode == "MIN_FIRST" else d.int(-1, len(shape) - 1)
    stored = np.dtype(dtype.as_numpy_dtype)[0]
    codes = d.rng.integers(np.iinfo(stored).min, np.iinfo(stored).max, shape, stored, endpoint=True)
    bounds = [
        d.floats(shape[axis : axis + 1] if axis >= 0 else [], *span) for span in [(-3, 0), (1, 5)]
    ]
    return d.args(tf.bitcast(codes, dtype), *bounds, mode=mode, axis=axis, narrow_range=d.flag())


@case("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def fake_quant(d):
    x, attrs = d.floats(d.shape(1)), {"num_bits": d.int(2, 12), "narrow_range": d.flag()}
    if d.op.endswith("Args"):
        return d.args(x, min=d.rng.uniform(-3, 0.5), max=d.rng.uniform(1, 3), **attrs)
    shape = x.shape[-1:] if d.op.endswith("Channel") else []
    return d.args(x, d.floats(shape, -3, 0.5), d.floats(shape, 1, 3), **attrs)


# Spectra


def spectrum(d):
    length = d.choice(1, 2, 7, 16, 30, 64, 77)
    signal = d.values([*d.shape(0, 2, empty=False), length + d.int(0, 2)])
    dtype = tf.complex128 if d.dtype == tf.float64 else tf.complex64
    return {"input": signal, "fft_length": [length], "Tcomplex": dtype}


case("RFFT")(spectrum)


@case("ComplexAbs Imag Real")
def real_part(d):
    return d.args(*apply("RFFT", spectrum(d)), Tout=d.dtype)


# Uses for which TensorFlow raises an error: the op, its inputs and its attributes.


def ones(*shape):
    return np.ones(shape, np.float32)


STEPS = {"strides": [1, 1, 1, 1], "padding": "VALID"}
FAULTY = [
    ("AddV2", [ones(2), ones(3)], {}),
    ("FloorDiv", [1, 0], {}),
    ("Pow", [2, -1], {}),
    ("CheckNumerics", [np.float32("nan")], {"message": ""}),
    ("EnsureShape", [ones(2)], {"shape": [3]}),
    ("BiasAdd", [ones(2, 3), ones(2)], {}),
    ("Reshape", [ones(2, 3), [4, -1]], {}),
    ("Transpose", [ones(2, 3), [0, 0]], {}),
    ("Range", [0.0, 1.0, -np.inf], {}),
    ("Slice", [ones(3), [2], [2]], {}),
    ("Slice", [ones(3), [[0]], [[1]]], {}),
    ("MirrorPad", [ones(2), [[2, 0]]], {"mode": "REFLECT"}),
    ("MatrixDiagPartV3", [ones(2, 2), 2, 0.0], {}),
    ("Sum", [ones(2), 1], {}),
    ("Cumsum", [ones(2), [0]], {}),
    ("ArgMax", [ones(0), 0], {}),
    ("TopKV2", [ones(2), 3], {}),
    ("GatherV2", [ones(2), [2], 0], {}),
    ("GatherNd", [ones(2, 2), [[0, -1]]], {}),
    ("ScatterNd", [[[3]], ones(1), [3]], {}),
    ("SparseToDense", [[1, 0], [2], 1.0, 0.0], {}),
    ("SegmentSum", [ones(2), [1, 0]], {}),
    ("UnsortedSegmentSum", [ones(2), [0, 2], 2], {}),
    ("DenseBincount", [[-1], 2, ones(0)], {}),
    ("MatMul", [ones(2, 3), ones(2, 3)], {}),
    ("BatchMatMulV2", [ones(2, 1, 1), ones(3, 1, 1)], {}),
    ("Conv2D", [ones(1, 3, 3, 3), ones(1, 1, 2, 2)], STEPS),
    ("Conv2D", [ones(1, 2, 2, 1), ones(5, 5, 1, 1)], STEPS),
    ("Conv2DBackpropInput", [[1, 4, 4, 1], ones(2, 2, 1, 1), ones(1, 2, 2, 1)], STEPS),
    ("SpaceToDepth", [ones(1, 3, 3, 1)], {"block_size": 2}),
    ("SparseSoftmaxCrossEntropyWithLogits", [ones(1, 2), [2]], {}),
    ("ResizeBilinear", [ones(1, 2, 2, 1), [0, 2]], {}),
    ("CropAndResize", [ones(1, 2, 2, 1), ones(1, 4), [1], [2, 2]], {}),
    ("NonMaxSuppressionV2", [ones(1, 4), ones(1), 1, 2.0], {}),
]
