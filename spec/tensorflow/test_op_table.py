"""The op table says what TensorFlow's registry says."""

import sys
import tempfile
import unittest
from pathlib import Path

from checkout import ROOT, report
from tensorflow.core.framework import op_def_pb2

sys.path.insert(0, str(ROOT / "scripts"))
import generate_op_table


def known_ops(*options):
    return {op["name"]: op for op in report("ops", *options)["ops"]}


class OpTableTest(unittest.TestCase):
    def test_the_checked_in_table_is_current(self):
        checked_in = (ROOT / "src/ops/tensorflow_ops.inc").read_text().splitlines()
        # The first line names the patch release.
        self.assertEqual(generate_op_table.table().splitlines()[1:], checked_in[1:])

    def test_spec_strings_mean_what_tensorflows_messages_do(self):
        """One side is parsed from the table's text, the other decoded from TensorFlow's OpDefs."""
        ops = generate_op_table.registered_ops()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "ops.pb")
            listed = op_def_pb2.OpList(op=ops)
            for op in listed.op:
                op.name += "_Listed"
            path.write_bytes(listed.SerializeToString())
            known = known_ops("--ops", path)
        self.assertEqual(len(known), 2 * len(ops))
        for op in ops:
            ours, theirs = known[op.name], known[f"{op.name}_Listed"]
            # An OpDef holds none of the table's facts.
            facts = {key: ours[key] for key in ("do_not_optimize", "effect", "traits")}
            theirs.update(name=op.name, **facts)
            self.assertEqual(ours, theirs)
            self.assertEqual(ours["stateful"], op.is_stateful)
            self.assertEqual(ours["commutative"], op.is_commutative)
            self.assertEqual(ours["communicates"], op.is_distributed_communication)
            self.assertEqual(
                [" = " in spec for spec in ours["attrs"]],
                [attr.HasField("default_value") for attr in op.attr],
            )


if __name__ == "__main__":
    unittest.main()
