#!/usr/bin/env python3
"""Writes the op definitions of the installed TensorFlow as graft's table of spec strings.

python scripts/generate_op_table.py > src/ops/tensorflow_ops.inc
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2, types_pb2
from tensorflow.python.client import pywrap_tf_session

Message = Any  # TensorFlow's generated classes carry no type hints.

HEADER = """\
// The op definitions of TensorFlow {version}, which are copyright The TensorFlow Authors and under
// the Apache License 2.0. Written by scripts/generate_op_table.py; do not edit.
//
// OP(name, flags, the GraphDef version that removed it, inputs, outputs, attributes)
"""

FLAGS = {
    "is_stateful": "OP_STATEFUL",
    "is_commutative": "OP_COMMUTATIVE",
    "is_aggregate": "OP_AGGREGATE",
    "is_distributed_communication": "OP_COMMUNICATES",
    "allows_uninitialized_input": "OP_ALLOWS_UNINITIALIZED_INPUT",
}

# The largest first, as it holds the members of the others.
TYPE_SETS = {
    "numbertype": "float, double, int32, uint8, int16, int8, complex64, int64, qint8, quint8, "
    "qint32, bfloat16, qint16, quint16, uint16, complex128, half, uint32, uint64",
    "realnumbertype": "float, double, int32, uint8, int16, int8, int64, bfloat16, uint16, half, "
    "uint32, uint64",
    "quantizedtype": "qint8, quint8, qint32, qint16, quint16",
}

VALUE_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}


def registered_ops() -> list[Message]:
    """Every op that TensorFlow registers, internal ones included, sorted by name."""
    encoded = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    return sorted(op_def_pb2.OpList.FromString(encoded).op, key=lambda op: op.name.encode())


def type_name(dtype: int) -> str:
    return str(types_pb2.DataType.Name(dtype)).removeprefix("DT_").lower()


def quoted(text: bytes) -> str:
    """Escapes ';' too, since that parts the specs of one column."""
    plain = set(range(ord(" "), ord("~") + 1)) - set(b"'\\;?")
    return "'" + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text) + "'"


def literal(kind: str, item: Any) -> str:
    if kind == "string":
        return quoted(item)
    if kind == "float":
        return str(np.float32(item))
    if kind in ("int", "bool"):
        return str(item).lower()
    if kind == "type":
        return str(types_pb2.DataType.Name(item))
    return f"{{ {text_format.MessageToString(item, as_one_line=True)} }}".replace("{  }", "{}")


def default_spec(kind: str, is_list: bool, value: Message) -> str:
    items = getattr(value.list if is_list else value, VALUE_FIELDS.get(kind, kind))
    if is_list:
        return "[" + ", ".join(literal(kind, item) for item in items) + "]"
    return literal(kind, items)


def type_set_spec(dtypes: Sequence[int]) -> str:
    names = " " + ", ".join(type_name(dtype) for dtype in dtypes) + ","
    for name, members in TYPE_SETS.items():
        names = names.replace(f" {members},", f" {name},")
    names = names[1:-1]
    return names if names in TYPE_SETS else f"{{{names}}}"


def attr_spec(attr: Message) -> str:
    is_list = attr.type.startswith("list(")
    kind = attr.type.removeprefix("list(").removesuffix(")")
    allowed = attr.allowed_values.list
    spec = kind
    if allowed.type:
        spec = type_set_spec(allowed.type)
    elif allowed.s:
        spec = "{" + ", ".join(quoted(text) for text in allowed.s) + "}"
    if is_list:
        spec = f"list({spec})"
    if attr.has_minimum:
        spec += f" >= {attr.minimum}"
    if attr.HasField("default_value"):
        spec += f" = {default_spec(kind, is_list, attr.default_value)}"
    return f"{attr.name}: {spec}"


def arg_spec(arg: Message) -> str:
    spec = arg.type_attr or arg.type_list_attr or type_name(arg.type)
    if arg.number_attr:
        spec = f"{arg.number_attr} * {spec}"
    return f"{arg.name}: Ref({spec})" if arg.is_ref else f"{arg.name}: {spec}"


def column(specs: Iterable[str]) -> str:
    """For printable ASCII, a JSON string is also a C string."""
    return json.dumps("; ".join(specs))


def entry(op: Message) -> str:
    columns = [
        json.dumps(op.name),
        " | ".join(flag for field, flag in FLAGS.items() if getattr(op, field)) or "0",
        str(op.deprecation.version),
        column(map(arg_spec, op.input_arg)),
        column(map(arg_spec, op.output_arg)),
        column(map(attr_spec, op.attr)),
    ]
    return f"OP({', '.join(columns)})\n"


def table() -> str:
    return HEADER.format(version=tf.__version__) + "".join(map(entry, registered_ops()))


if __name__ == "__main__":
    print(table(), end="")
