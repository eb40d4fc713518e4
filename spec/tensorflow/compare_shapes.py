"""Compares graft's shape inference with TensorFlow's on every graph file under a folder.

    python spec/tensorflow/compare_shapes.py FOLDER [--missed]

Both sides get the graph without its nodes' `_output_shapes`. Those recorded shapes serve as a
second witness: graft may not contradict them either. Exits with 1 on any contradiction.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from checkout import graft
from numeric import tf
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2
from tensorflow.python.framework import function_def_to_graph

PRINT_SHAPES = """
local graft = require "graft"
return graft.pass "print_shapes" {
  params = { values = { type = "file" } },
  run = function(graph, params)
    local bodies = { [""] = graph }
    for _, body in ipairs(graph:functions()) do bodies[body.name] = body end
    for body, name in params.values:gmatch "([^ ]*) ([^\\n]*)\\n" do
      local value = bodies[body]:value(name)
      local shape = value and value.shape
      print("shape " .. (shape and table.concat(shape, " ") or "?"))
    end
  end,
}
"""


def graft_shapes(graph, values):
    """A TensorShape for each (function or "", "node:port")."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.pb").write_bytes(graph.SerializeToString())
        Path(folder, "print.lua").write_text(PRINT_SHAPES)
        Path(folder, "values").write_text("".join(f"{body} {name}\n" for body, name in values))
        done = graft("run", "print.lua", "in.pb", "-D", "values=values", cwd=folder)
    lines = [line.split() for line in (done.stdout + done.stderr).splitlines()]
    shapes = [
        tf.TensorShape(None if sizes == ["?"] else [None if s == "-1" else int(s) for s in sizes])
        for first, *sizes in filter(None, lines)
        if first == "shape"
    ]
    return dict(zip(values, shapes, strict=True))


def take_recorded_shapes(graph):
    """Removes the nodes' `_output_shapes`, and returns them."""
    recorded = {}
    functions = [(each.signature.name, each.node_def) for each in graph.library.function]
    for body, nodes in [("", graph.node), *functions]:
        for node in nodes:
            if "_output_shapes" in node.attr:
                for port, shape in enumerate(node.attr["_output_shapes"].list.shape):
                    recorded[body, f"{node.name}:{port}"] = tf.TensorShape(shape)
                del node.attr["_output_shapes"]
    return recorded


def tensorflow_tensors(graph):
    with tf.Graph().as_default() as imported:
        tf.graph_util.import_graph_def(graph, name="")
        bodies = {"": (imported, graph.node)}
        for function in graph.library.function:
            if not function.signature.attr:
                body = function_def_to_graph.function_def_to_graph(function)
                bodies[function.signature.name] = body, function.node_def
    return {
        (name, tensor.name): tensor
        for name, (body, nodes) in bodies.items()
        for node in nodes
        for tensor in body.get_operation_by_name(node.name).outputs
    }


def known_sizes(shape):
    return {axis for axis, size in enumerate(shape or []) if size is not None}


class Comparison:
    def __init__(self):
        self.contradictions = []
        self.counts = Counter()
        self.missed = Counter()

    def add(self, label, graph):
        recorded = take_recorded_shapes(graph)
        tensors = tensorflow_tensors(graph)
        self.counts["graphs"] += 1
        for value, ours in graft_shapes(graph, list(tensors)).items():
            theirs, op = tensors[value].shape, tensors[value].op.type
            # Some writers record a variable's shape for its handle.
            is_handle = tensors[value].dtype == tf.resource
            for witness in (theirs, None if is_handle else recorded.get(value)):
                if not ours.is_compatible_with(witness):
                    self.contradictions.append(f"{label}: {value} ({op}): {ours}, not {witness}")
            self.count(op, ours, theirs)

    def count(self, op, ours, theirs):
        found, wanted = known_sizes(ours), known_sizes(theirs)
        self.counts.update(
            values=1,
            ranks=theirs.rank is not None,
            ranks_found=theirs.rank is not None and ours.rank is not None,
            sizes=len(wanted),
            sizes_found=len(wanted & found),
            sizes_beyond=len(found - wanted),
        )
        self.missed[op] += len(wanted - found)

    def summary(self):
        counts = self.counts
        shares = ", ".join(
            f"{counts[f'{what}_found']} of {counts[what]} {what} "
            f"({counts[f'{what}_found'] / max(counts[what], 1):.1%})"
            for what in ("ranks", "sizes")
        )
        return (
            f"{counts['graphs']} graphs, {counts['values']} values: "
            f"{len(self.contradictions)} contradictions\n"
            f"Of what TensorFlow infers, graft finds {shares}, "
            f"and {counts['sizes_beyond']} sizes besides"
        )


def read_graphs(path):
    """Lets graft turn text into binary, as Python is slow at it."""
    is_model, is_meta = path.stem == "saved_model", ".meta" in path.name
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "model" if is_model else "out.meta" if is_meta else "out.pb")
        graft("convert", path, "-o", target)
        data = (target / "saved_model.pb" if is_model else target).read_bytes()
    if is_model:
        return [meta.graph_def for meta in saved_model_pb2.SavedModel.FromString(data).meta_graphs]
    if is_meta:
        return [meta_graph_pb2.MetaGraphDef.FromString(data).graph_def]
    return [tf.compat.v1.GraphDef.FromString(data)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--missed", action="store_true", help="count the missed sizes by op")
    arguments = parser.parse_args()
    comparison = Comparison()
    refusals = (ValueError, KeyError, tf.errors.OpError, AssertionError)
    for path in sorted(arguments.folder.rglob("*")):
        if path.suffix not in (".pb", ".pbtxt", ".meta") or not path.is_file():
            continue
        try:
            for graph in read_graphs(path):
                comparison.add(path, graph)
        except refusals as error:
            print(f"skipped {path}: {str(error).splitlines()[0][:140]}")
    print(*comparison.contradictions, comparison.summary(), sep="\n")
    if arguments.missed:
        print(*(f"{count} {op}" for op, count in (+comparison.missed).most_common()), sep="\n")
    return bool(comparison.contradictions)


if __name__ == "__main__":
    sys.exit(main())
