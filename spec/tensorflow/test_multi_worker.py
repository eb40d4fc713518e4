"""Two TensorFlow processes on loopback use graft.tf under MultiWorkerMirroredStrategy."""

import tempfile
import unittest
from pathlib import Path

import workers


class MultiWorker(unittest.TestCase):
    def test_both_workers_pass_their_tests(self):
        with tempfile.TemporaryDirectory() as folder:
            for file in range(3):
                records = "".join(f"{10 * file + line}\n" for line in range(10))
                Path(folder, f"{file}.txt").write_text(records)
            workers.run_pair("training_worker.py", folder)


if __name__ == "__main__":
    unittest.main()
