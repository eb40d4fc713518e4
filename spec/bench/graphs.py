"""The benchmark's graphs. Each yields about `size` nodes, and its output is y."""

import random
import struct

import wire
from wire import node, placeholder

ONE_FLOAT_IN_AND_OUT = wire.dtypes("Tin", wire.FLOAT) + wire.dtypes("Tout", wire.FLOAT)


def layer(scope, source):
    """Five nodes, of which the algebra rules remove two and remove_identity one."""
    yield node(f"{scope}/a", "Neg", [source])
    yield node(f"{scope}/b", "Neg", [f"{scope}/a"])
    yield node(f"{scope}/c", "Tanh", [f"{scope}/b"])
    yield node(f"{scope}/d", "Identity", [f"{scope}/c"])
    yield node(f"{scope}/out", "Sub", [f"{scope}/d", source])


def stack(prefix, source, layers):
    for index in range(layers):
        yield from layer(f"{prefix}{index}", f"{prefix}{index - 1}/out" if index else source)


def towers(size):
    """Stacks of 100 layers: TensorFlow's tools recurse, and cannot take one long chain."""
    yield placeholder("x")
    joined = "x"
    for tower in range(size // 502):
        yield placeholder(f"tower_{tower}/input")
        yield from stack(f"tower_{tower}/layer_", f"tower_{tower}/input", 100)
        yield node(f"tower_{tower}/join", "Sub", [joined, f"tower_{tower}/layer_99/out"])
        joined = f"tower_{tower}/join"
    yield node("y", "Tanh", [joined])


def chain(size, prefix="layer_"):
    yield placeholder("x")
    yield from stack(prefix, "x", size // 5)
    yield node("y", "Tanh", [f"{prefix}{size // 5 - 1}/out"])


def long_names(size):
    return chain(size, prefix="model/encoder/attention/" * 4)


def backwards(size):
    return reversed(list(chain(size)))


def identities(size):
    yield placeholder("x")
    for index in range(size):
        yield node(f"n{index}", "Identity", [f"n{index - 1}" if index else "x"])
    yield node("y", "Tanh", [f"n{size - 1}"])


def times_one(size):
    yield placeholder("x")
    yield wire.constant("one", wire.FLOAT, (), struct.pack("<f", 1))
    for index in range(size):
        yield node(f"n{index}", "Mul", [f"n{index - 1}" if index else "x", "one"])
    yield node("y", "Tanh", [f"n{size - 1}"])


def fan(size):
    """One node with `size` consumers, and one with as many inputs."""
    yield placeholder("x")
    yield node("hub", "Identity", ["x"])
    leaves = [f"n{index}" for index in range(size)]
    for index, name in enumerate(leaves):
        yield node(name, ("Tanh", "Identity", "Neg")[index % 3], ["hub"])
    yield node("y", "AddN", leaves, wire.FLOAT_TYPED + wire.attr("N", wire.number(3, size)))


def control_fan(size):
    """The same with control edges."""
    yield placeholder("x")
    yield node("hub", "Identity", ["x"])
    for index in range(size):
        yield node(f"n{index}", ("Tanh", "Identity")[index % 2], ["x", "^hub"])
    yield node("y", "Tanh", ["x", *(f"^n{index}" for index in range(size))])


def wide(size):
    """One node with a list of types, and a consumer of each of its many outputs."""
    count = size // 2
    yield placeholder("x")
    yield from (node(f"in{index}", "Neg", ["x"]) for index in range(count))
    inputs = (f"in{index}" for index in range(count))
    yield node("all", "IdentityN", inputs, wire.dtypes("T", *[wire.FLOAT] * count))
    outputs = [f"out{index}" for index in range(count)]
    yield from (node(name, "Identity", [f"all:{index}"]) for index, name in enumerate(outputs))
    yield node("y", "AddN", outputs, wire.FLOAT_TYPED + wire.attr("N", wire.number(3, count)))


def unpacked(size):
    """The same from an Unpack, whose outputs all have one type."""
    count = size // 2
    yield placeholder("x")
    yield node(
        "stack", "Pack", ["x"] * count, wire.FLOAT_TYPED + wire.attr("N", wire.number(3, count))
    )
    yield node(
        "all", "Unpack", ["stack"], wire.FLOAT_TYPED + wire.attr("num", wire.number(3, count))
    )
    outputs = [f"out{index}" for index in range(count)]
    yield from (node(name, "Tanh", [f"all:{index}"]) for index, name in enumerate(outputs))
    yield node("y", "AddN", outputs, wire.FLOAT_TYPED + wire.attr("N", wire.number(3, count)))


def waiting_one(size):
    """A chain of products with one constant 1, which has as many control inputs."""
    count = size // 2
    yield placeholder("x")
    yield from (node(f"check{index}", "Tanh", ["x"]) for index in range(count))
    waits = [f"^check{index}" for index in range(count)]
    yield wire.constant("one", wire.FLOAT, (), struct.pack("<f", 1), waits)
    for index in range(count):
        yield node(f"n{index}", "Mul", [f"n{index - 1}" if index else "x", "one"])
    yield node("y", "Tanh", [f"n{count - 1}"])


def branches(size):
    """Branches on one known condition, a Switch and an If in turn."""
    count = size // 10
    yield placeholder("x")
    yield wire.constant("flag", wire.BOOL, (), b"\0")
    for index in range(count):
        yield node(f"s{index}", "Switch", [f"n{index - 1}" if index else "x", "flag"])
        yield from (node(f"side{index}_{side}", "Neg", [f"s{index}:{side}"]) for side in (0, 1))
        sides = [f"side{index}_{side}" for side in (0, 1)]
        yield node(
            f"m{index}", "Merge", sides, wire.FLOAT_TYPED + wire.attr("N", wire.number(3, 2))
        )
        attrs = ONE_FLOAT_IN_AND_OUT + wire.dtype("Tcond", wire.BOOL)
        attrs += b"".join(
            wire.function_name(f"{s}_branch", f"{s}{index}") for s in ("then", "else")
        )
        yield node(f"n{index}", "StatelessIf", ["flag", f"m{index}"], attrs)
    yield node("y", "Tanh", [f"n{count - 1}"])
    yield wire.library(leaf_function(f"{s}{i}") for i in range(count) for s in ("then", "else"))


def tangle(size):
    """Seeded random arithmetic, in which each node uses some of the last few."""
    chance, names = random.Random(1), ["x"]
    yield placeholder("x")
    for index in range(size):
        op, count = chance.choice([("Tanh", 1), ("Neg", 1), ("Sub", 2), ("Mul", 2), ("AddV2", 2)])
        names.append("y" if index == size - 1 else f"n{index}")
        yield node(names[-1], op, chance.choices(names[-9:-1], k=count))


def call(name, function, source, field=1):
    attrs = ONE_FLOAT_IN_AND_OUT + wire.function_name("f", function)
    return node(name, "PartitionedCall", [source], attrs, field)


def small_function(name, first_node, first_output):
    rest = [
        node("b", "Neg", [first_output], field=3),
        node("c", "Identity", ["b:y:0"], field=3),
    ]
    return wire.function(name, [first_node, *rest], "c:output:0")


def leaf_function(name):
    return small_function(name, node("a", "Neg", ["x"], field=3), "a:y:0")


def functions(size):
    """A function for every ten of `size`, each called once."""
    count = size // 10
    yield placeholder("x")
    for index in range(count):
        yield call(f"n{index}", f"f{index}", f"n{index - 1}" if index else "x")
    yield node("y", "Tanh", [f"n{count - 1}"])
    yield wire.library(leaf_function(f"f{index}") for index in range(count))


def nesting(size):
    """As many functions, each of which calls the next."""
    count = size // 10
    yield placeholder("x")
    yield call("y", "f0", "x")
    callers = (
        small_function(f"f{index}", call("a", f"f{index + 1}", "x", field=3), "a:output:0")
        for index in range(count)
    )
    yield wire.library([*callers, leaf_function(f"f{count}")])


def pipeline(size):
    """A range of numbers that passes through `size` stages."""
    element = wire.dtypes("output_types", wire.INT64)
    element += wire.attr("output_shapes", wire.message(1, wire.message(7)))
    mapped = element + wire.function_name("f", "negate") + wire.dtypes("Targuments")
    yield from (wire.int64(name, value) for name, value in (("zero", 0), ("one", 1), ("end", 99)))
    yield node("s0", "RangeDataset", ["zero", "end", "one"], element)
    for index in range(1, size):
        if index % 4:
            yield node(f"s{index}", "MapDataset", [f"s{index - 1}"], mapped)
        else:
            yield node(f"s{index}", "PrefetchDataset", [f"s{index - 1}", "one"], element)
    result = wire.dtype("T", wire.VARIANT) + wire.attr("index", wire.number(3, 0))
    yield node("y", "_Retval", [f"s{size - 1}"], result)
    negation = node("a", "Neg", ["x"], wire.dtype("T", wire.INT64), field=3)
    yield wire.library([wire.function("negate", [negation], "a:y:0", wire.INT64)])


def weights(megabytes):
    """Constants of 5 MB each, beside one layer."""
    content = random.Random(1).randbytes(5_000_000)
    for index in range(megabytes // 5):
        yield wire.constant(f"weights_{index}", wire.FLOAT, (1250, 1000), content)
    yield from chain(5)


def write(path, fields):
    with open(path, "wb") as file:
        file.writelines(fields)
    return path
