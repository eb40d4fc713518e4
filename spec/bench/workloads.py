"""Each workload gets an empty folder, and yields a verdict and the figures for each goal."""

import json
from collections import Counter

import graphs
import measure
import scaling
from measure import graft, in_tensorflow

RULES = measure.HERE / "rules"
PROTOC = ["protoc", "-I", measure.ROOT / "proto", "graph.proto"]


def faster(ours, theirs, peer, goal):
    ratio = theirs.seconds / ours.seconds
    return ratio >= goal, f"{ratio:.1f}x {peer} (goal {goal}x): graft {ours}; peer {theirs}"


def under(value, limit, unit, what):
    return value < limit, f"{value:.3g} {unit} {what} (goal: under {limit:.3g})"


def op_counts(path):
    return Counter(json.loads(graft("info", path, "--json", runs=1).output)["graphs"][0]["ops"])


def rewrite(step, source, removes, *options):
    """Also makes sure that the step did its work."""
    target = source.with_name("out.pb")
    run = graft("run", step, source, "--keep", "y", "-o", target, *options)
    before, after = op_counts(source), op_counts(target)
    assert all(before[op] and not after[op] for op in removes), (before, after)
    return run


def algebra(folder):
    source = graphs.write(folder / "in.pb", graphs.towers(100_000))
    ours = rewrite(RULES / "algebra.lua", source, ["Neg"])
    yield faster(ours, in_tensorflow("grappler", source, folder / "peer.pb"), "Grappler", 100)


def identity(folder):
    """Checking and indexing the file take half of the instructions."""
    source = graphs.write(folder / "in.pb", graphs.towers(100_000))
    ours = rewrite("remove_identity", source, ["Identity"])
    theirs = in_tensorflow("transform_tool", source, folder / "peer.pb")
    yield faster(ours, theirs, "the Graph Transform Tool", 50)


def million(folder):
    source = graphs.write(folder / "in.pb", graphs.towers(1_000_000))
    ours = rewrite(RULES / "algebra.lua", source, ["Neg"])
    theirs = in_tensorflow("protobuf_copy", source, folder / "peer.pb")
    yield faster(ours, theirs, "a copy through Python's protobuf", 5)
    yield under(ours.megabytes, 250, "MB", "at the peak")


def weights(folder):
    source = graphs.write(folder / "in.pb", graphs.weights(500))
    ours = rewrite(RULES / "algebra.lua", source, ["Neg"])
    copy = 'cp --reflink=never "$0" "$1" && sync "$1"'
    theirs = measure.program("sh", "-c", copy, source, folder / "peer.pb")
    yield faster(ours, theirs, "a synced copy", 0.8)
    yield under(ours.megabytes, 32, "MB", "at the peak")


def census(folder):
    """In a random graph most subgraphs have a shape of their own, so printing takes the time."""
    model, frozen = folder / "model", folder / "mobilenet_v2.pb"
    in_tensorflow("export", "mobilenet_v2", model)
    graft("run", "freeze_variables", "inline_functions", model, "-o", frozen, runs=1)
    for source in frozen, graphs.write(folder / "random.pb", graphs.tangle(10_000)):
        ours = graft("census", source, "--size", 4, "--json")
        theirs = in_tensorflow("analyzer", source, 4)
        yield faster(ours, theirs, f"TensorFlow's analyzer on {source.name}", 30)


def text(folder):
    """Writing weights waits for the disk, and protoc does not sync."""
    inputs = {"nodes": graphs.towers(600_000), "weights": graphs.weights(35)}
    for kind, fields in inputs.items():
        binary, printed, peer = (
            graphs.write(folder / "in.pb", fields),
            folder / "in.pbtxt",
            folder / "peer",
        )
        ours = graft("convert", binary, "-o", printed)
        theirs = measure.program(
            *PROTOC, "--decode=tensorflow.GraphDef", stdin=binary, stdout=peer, runs=3
        )
        size = f"{printed.stat().st_size / 1e6:.0f} MB of {kind}"
        yield faster(ours, theirs, f"protoc, writing {size}", 3)
        ours = graft("convert", printed, "-o", folder / "out.pb")
        theirs = measure.program(
            *PROTOC, "--encode=tensorflow.GraphDef", stdin=printed, stdout=peer, runs=3
        )
        yield faster(ours, theirs, f"protoc, reading {size}", 3)


def callback(folder):
    """Calling Lua takes two fifths of `build_in_lua`, and making and checking the node a third."""
    count = 1_000_000
    source = graphs.write(folder / "in.pb", graphs.identities(count))
    for form in ("bypass", "build", "build_in_lua"):
        rate = (
            count / rewrite(RULES / "callback.lua", source, ["Identity"], f"-Dform={form}").seconds
        )
        yield rate >= 500_000, f"{rate:,.0f} rewrites a second for {form} (goal 500,000)"


def times_one(folder):
    source = graphs.write(folder / "in.pb", graphs.times_one(1_000_000))
    rules, steps = (rewrite(step, source, ["Mul"]) for step in (RULES / "algebra.lua", "inference"))
    yield under(steps.seconds / rules.seconds, 2, "times", f"as long as algebra.lua ({rules})")


def many_rules(folder):
    source = graphs.write(folder / "in.pb", graphs.towers(1_000_000))
    few, many = (
        rewrite(RULES / name, source, ["Neg", "Identity", "Tanh"])
        for name in ("three.lua", "two_hundred.lua")
    )
    yield under(many.seconds / few.seconds, 1.2, "times", f"as long as 3 rules alone ({few})")


def pipeline(folder):
    source = graphs.write(folder / "in.pb", graphs.pipeline(10_000))
    shard = ["auto_shard", "-Dnum_workers=3", "-Dindex=1"]
    for step in (shard, ["make_deterministic"], ["tf_data"]):
        run = graft("run", *step, source, "-o", folder / "out.pb")
        yield under(run.seconds, 0.1, "s", f"for {step[0]} on 10,000 stages")


def epochs(folder):
    steps = [
        *("tf_data", "shuffle_and_repeat_fusion", "map_vectorization -Dmax_size=4096"),
        *("map_fusion -Dmix_effects=false", "filter_fusion", "map_parallelization"),
        *("map_and_filter_fusion", "map_and_batch_fusion", "inject_prefetch"),
    ]
    command = measure.TENSORFLOW, "-B", measure.HERE / "epochs.py", folder, measure.BUILD / "graft"
    for line in measure.program(*command, *steps, runs=1).output.splitlines():
        kind, speedups = json.loads(line)
        for step, ratio in speedups.items():
            # Two runs of one pipeline differ by up to a tenth.
            goal = 12 if (kind, step) == ("records", "tf_data") else 0.9
            yield ratio >= goal, f"{ratio}x TensorFlow's defaults on {kind}: {step} (goal {goal}x)"


def workers(folder):
    in_tensorflow("write_workers", folder)
    run = graft("check", "--workers", *sorted(folder.glob("*.pb")), runs=3)
    yield under(run.seconds, 2, "s", "for 256 workers with 1,000 collectives each")


def inference(folder):
    """Memory includes the mapped checkpoint, in which Keras stores each weight twice."""
    for name in ("mobilenet_v2", "resnet50"):
        model, frozen, peer = folder / name, folder / "out.pb", folder / "peer.pb"
        in_tensorflow("export", name, model)
        ours = graft("run", "inference", model, "-o", frozen)
        theirs = in_tensorflow("freeze_and_optimize", model, peer)
        before, after, left = (sum(op_counts(path).values()) for path in (model, frozen, peer))
        yield faster(
            ours, theirs, f"TensorFlow on {name}, {before} nodes to {after} (peer: {left})", 20
        )
        size = frozen.stat().st_size / 1e6
        yield under(ours.megabytes / size, 2, "times", f"its {size:.0f} MB of weights in memory")


def evaluate(folder):
    model, image = folder / "resnet50", folder / "image.npy"
    in_tensorflow("export", "resnet50", model)
    in_tensorflow("write_image", image)
    theirs = in_tensorflow("load_and_call", model, image)
    ours = graft("eval", model, "--input", f"{theirs.output}={image}", "-o", folder / "result")
    yield faster(ours, theirs, "loading ResNet50 and calling it in TensorFlow", 8)
    graft("run", "inference", model, "-o", folder / "out.pb", runs=1)
    size = (folder / "out.pb").stat().st_size / 1e6
    yield under(ours.megabytes / size, 2, "times", f"its {size:.0f} MB of weights in memory")


def verified(folder):
    model, frozen = folder / "model", folder / "resnet50.pb"
    in_tensorflow("export", "resnet50", model)
    graft("run", "inference", model, "-o", frozen, runs=1)
    towers = graphs.write(folder / "towers.pb", graphs.towers(100_000))
    for rules, source, limit in (("maximum.lua", frozen, 1.5), ("algebra.lua", towers, 1.1)):
        run = ("run", RULES / rules, source, "-o", folder / "out.pb")
        checked, trusted = graft(*run, runs=21), graft(*run, "--no-verify", runs=21)
        assert " verified)" in checked.output, checked.output
        what = f"as long as with --no-verify ({trusted}), for {rules} on {source.name}"
        yield under(checked.seconds / trusted.seconds, limit, "times", what)
    run = graft("verify", "simplify", "--json", runs=1)
    count = len(json.loads(run.output)["rules"])
    yield under(run.seconds / count, 1, "s", f"to verify each of simplify's {count} rules")


def warm(folder):
    """Much goes into reading attributes, which stay encoded so that large graphs load fast."""
    source = graphs.write(folder / "in.pb", graphs.pipeline(16))
    output = measure.program(measure.BUILD / "spec/warm", source, runs=1).output
    microseconds, growth = map(float, output.split())
    yield under(microseconds, 100, "microseconds", "to shard 20 nodes, buffer to buffer")
    # The kernel counts in steps of 128 kB, and the smallest leak in each run would make 3,200.
    yield under(growth, 256, "kB", "of growth in 100,000 runs")


def start(folder):
    source = graphs.write(folder / "in.pb", graphs.chain(5))
    run = graft("run", RULES / "algebra.lua", source, runs=51)
    yield under(run.seconds * 1000, 10, "ms", "to start and run a rule file")


WORKLOADS = {
    workload.__name__: workload
    for workload in (
        *(algebra, identity, million, weights, census, text, callback, times_one, many_rules),
        *(pipeline, epochs, workers, inference, evaluate, verified, warm, start, scaling.scaling),
    )
}
