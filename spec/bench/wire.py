"""Writes GraphDefs field by field, which is quick enough for a million nodes."""

import struct

FLOAT, STRING, INT64, BOOL, VARIANT = 1, 7, 9, 10, 21


def varint(value):
    value &= (1 << 64) - 1
    groups = [value >> shift & 0x7F | 0x80 for shift in range(0, value.bit_length() or 1, 7)]
    groups[-1] &= 0x7F
    return bytes(groups)


def number(field, value):
    return varint(field << 3) + varint(value)


def message(field, *parts):
    payload = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    if len(payload) < 0x80:
        return bytes((field << 3 | 2, len(payload))) + payload
    return varint(field << 3 | 2) + varint(len(payload)) + payload


def attr(name, *value):
    return message(5, message(1, name), message(2, *value))


def dtype(name, code=FLOAT):
    return attr(name, number(6, code))


def dtypes(name, *codes):
    return attr(name, message(1, message(6, bytes(codes)) if codes else b""))


def function_name(name, function):
    return attr(name, message(10, message(1, function)))


def dimensions(*sizes):
    return b"".join(message(2, number(1, size)) for size in sizes)


FLOAT_TYPED = dtype("T")


def node(name, op, inputs=(), attrs=FLOAT_TYPED, field=1):
    links = (message(3, source) for source in inputs)
    return message(field, message(1, name), message(2, op), *links, attrs)


def placeholder(name):
    return node(
        name, "Placeholder", attrs=dtype("dtype") + attr("shape", message(7, dimensions(4)))
    )


def constant(name, code, sizes, content, waits=()):
    tensor = message(8, number(1, code), message(2, dimensions(*sizes)), message(4, content))
    return node(name, "Const", waits, dtype("dtype", code) + attr("value", tensor))


def int64(name, value):
    return constant(name, INT64, (), struct.pack("<q", value))


def function(name, nodes, result, code=FLOAT):
    """A library's function from one argument, `x`, to one result. Its nodes go in field 3."""
    ports = (
        message(field, message(1, port), number(3, code)) for field, port in ((2, "x"), (3, "y"))
    )
    signature = message(1, message(1, name), *ports)
    return message(1, signature, *nodes, message(4, message(1, "y"), message(2, result)))


def library(functions):
    return message(2, *functions)
