"""Runs every command and standard step on awkward graphs of two sizes, ten times apart."""

import json
import os
import re

import graphs
import measure

SIZES = (100_000, 1_000_000)
SHAPES = (
    *(graphs.chain, graphs.backwards, graphs.long_names, graphs.identities),
    *(graphs.fan, graphs.control_fan, graphs.wide, graphs.functions, graphs.nesting),
    *(graphs.unpacked, graphs.waiting_one, graphs.branches),
)
GOAL = 12
PATIENCE = 60  # Seconds.

COMMANDS = {
    "convert": "convert IN -o OUT.pb",
    "convert to text": "convert IN -o OUT.pbtxt",
    "check": "check IN",
    "check --workers": "check --workers IN IN",
    "info": "info IN",
    "match": "match Neg{Neg{'x'}} IN --json",
    "census": "census IN --size 2",
    "diff": "diff IN IN",
    "draw": "draw IN -o OUT.dot",
    "insert_logging everywhere": "run insert_logging IN --keep y -o OUT.pb",
    "algebra.lua": f"run {measure.HERE}/rules/algebra.lua IN --keep y -o OUT.pb",
}
# Values that give a step something to do. A step gets those that it requires, and `op`.
PARAMS = {
    "num_workers": "3",
    "index": "1",
    "input": "x",
    "shape": "4",
    "device": "/device:CPU:0",
    "from": "Neg",
    "to": "Abs",
    "op": "Neg",
    "name": "_note",
    "value": "1",
}


def step_commands():
    for step in json.loads(measure.graft("passes", "--json", runs=1).output)["passes"]:
        required = [p["name"] for p in step["params"] if p["required"] or p["name"] == "op"]
        if all(name in PARAMS for name in required):
            params = "".join(f" -D{name}={PARAMS[name]}" for name in required)
            yield step["name"], f"run {step['name']} IN --keep y -o OUT.pb{params}"


def cost(command, source, runs):
    """A step that declines is measured too: it must do so in linear time."""
    places = {"IN": source, "OUT": source.with_name("out")}
    words = [re.sub("^IN$|^OUT", lambda m: str(places[m[0]]), word) for word in command.split()]
    line = ["timeout", PATIENCE, measure.BUILD / "graft", *words]
    run = min((measure.run_once(line) for _ in range(runs)), key=lambda run: run.cpu_seconds)
    assert run.status in (0, 1, 124), f"{command} on {source.name}: {run.errors[-2000:]}"
    return run


def growth(command, sources):
    """Takes the best of more runs when the first looks bad, since noise only adds."""
    for runs in (1, 3):
        small, large = (cost(command, source, runs) for source in sources)
        if large.cpu_seconds <= GOAL * small.cpu_seconds or large.status == 124:
            break
    return large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes, large


def scaling(folder):
    """ONLY, in the environment, is a regular expression that picks among "COMMAND on SHAPE"."""
    commands = COMMANDS | dict(step_commands())
    for shape in (*SHAPES, graphs.pipeline):
        labels = {name: f"{name} on {shape.__name__}" for name in commands}
        chosen = [name for name in commands if re.search(os.environ.get("ONLY", ""), labels[name])]
        if not chosen:
            continue
        sizes = [size // 10 for size in SIZES] if shape is graphs.pipeline else SIZES
        sources = [graphs.write(folder / f"{size}.pb", shape(size)) for size in sizes]
        for name in chosen:
            time, memory, large = growth(commands[name], sources)
            figures = f"{time:.1f}x the time and {memory:.1f}x the memory ({large})"
            yield max(time, memory) <= GOAL, f"{labels[name]}: {figures}"
