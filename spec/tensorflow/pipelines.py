"""Runs graft on real tf.data pipelines, and the results without TensorFlow's own rewrites."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from checkout import report
from sharding import restore, serialize, tf

Dataset = tf.data.Dataset
AUTOTUNE = tf.data.AUTOTUNE


def plain(part):
    if isinstance(part, tf.SparseTensor):
        return [plain(part.indices), plain(part.values), plain(part.dense_shape)]
    if isinstance(part, tf.RaggedTensor):
        return part.to_list()
    if isinstance(part, Dataset):
        return [plain(element) for element in part]
    return part.numpy().tolist() if part.shape.rank else part.numpy()


def elements(dataset):
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return [list(map(plain, tf.nest.flatten(element))) for element in dataset.with_options(options)]


@dataclass
class Rewritten:
    graph: bytes
    element_spec: object
    diagnostics: list

    def elements(self):
        return elements(restore(self.graph, self.element_spec))

    def definition(self):
        return tf.compat.v1.GraphDef.FromString(self.graph)

    def stages(self):
        """The ops from the source to the end, along first inputs, as in "Range Map Batch"."""
        nodes = {node.name: node for node in self.definition().node}
        node, found = next(node for node in nodes.values() if node.op == "_Retval"), []
        while node.input and "Dataset" in (node := nodes[node.input[0]]).op:
            found.append(node.op.partition("Dataset")[0])
        return " ".join(reversed(found))

    def ops_in_functions(self):
        return [node.op for body in self.definition().library.function for node in body.node_def]

    def said(self, severity):
        return " ".join(item["text"] for item in self.diagnostics if item["severity"] == severity)


def rewrite(dataset, *arguments, graph=None):
    """`graph` stands for the dataset's own, when that is made in another way."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.pb"), Path(folder, "out.pb")
        source.write_bytes(graph or serialize(dataset))
        diagnostics = report("run", *arguments, source, "-o", target)["diagnostics"]
        return Rewritten(target.read_bytes(), dataset.element_spec, diagnostics)


def graph_mode(make):
    """The GraphDef of TensorFlow 1 style, in which a stage can have two consumers."""
    with tf.Graph().as_default() as graph:
        end = make()._variant_tensor.op.name
    definition = graph.as_graph_def()
    result = definition.node.add(name="dataset", op="_Retval", input=[end])
    result.attr["T"].type, result.attr["index"].i = tf.variant.as_datatype_enum, 0
    return definition.SerializeToString()


def with_one_variable(dataset):
    """Serializing gives each stage its own copy of a variable. This gives them one again."""
    graph = tf.compat.v1.GraphDef.FromString(serialize(dataset))
    for node in graph.node:
        if node.op == "VarHandleOp":
            node.attr["shared_name"].s = b"the_variable"
    return graph.SerializeToString()


def checked(x, condition):
    with tf.control_dependencies([tf.debugging.Assert(condition, [x])]):
        return tf.identity(x)


def draw(seed=1):
    return tf.random.uniform([], 0, 10**9, tf.int64, seed=seed)
