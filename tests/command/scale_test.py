"""Checkpoints, and ranks under mpirun."""

import csv
import os
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import TAPEGP, Command, as_csv, make_rows

MPIRUN = ["mpirun", "-n", "2", "--oversubscribe", "--allow-run-as-root"]
# On one machine it needs no network. Open MPI does not free all that it allocates.
ALONE = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1", "OMP_NUM_THREADS": "1", "ASAN_OPTIONS": "detect_leaks=0"}
needs_mpi = unittest.skipUnless(os.environ.get("TAPEGP_WITH_MPI") == "TRUE" and shutil.which("mpirun"), "no MPI")


class Scale(Command):
    def setUp(self):
        super().setUp()
        self.data, self.model = self.file(as_csv(make_rows(400))), self.folder / "model.tgp"
        self.checkpoint = Path(f"{self.model}.checkpoint")
        self.fit = [TAPEGP, "fit", self.data, "-o", str(self.model), "--model", "svgp", "--inducing", "8"]

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        job = subprocess.Popen(command, text=True, env=os.environ | ALONE, **pipes)
        self.addCleanup(job.terminate)
        return job

    def finish(self, *command):
        job = self.start(*command)
        said = job.communicate(timeout=120)[1]
        return job.returncode, said

    def uppers(self):
        return [
            float(row["upper"])
            for row in csv.DictReader(self.call("predict", self.model, self.data).stdout.splitlines())
        ]

    def killed_and_resumed(self, launcher):
        command = [*launcher, *self.fit, "--epochs", "300", "--patience", "0", "--batch-size", "50"]
        self.assertEqual(self.finish(*command)[0], 0)
        whole = self.model.read_bytes()
        self.model.write_text("the old model")
        job = self.start(*command, "--checkpoint-every", "0")
        while not self.checkpoint.exists():
            self.assertIsNone(job.poll())
            time.sleep(0.001)
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        os.kill(int(children[-1]) if launcher else job.pid, signal.SIGKILL)
        said = job.communicate(timeout=60)[1]
        self.assertNotEqual(job.returncode, 0)
        self.assertEqual(self.model.read_text(), "the old model")
        self.assertIn("Resumed from", self.finish(*command)[1])
        self.assertEqual((self.model.read_bytes(), self.checkpoint.exists()), (whole, False))
        return said

    def test_a_killed_fit_resumes_to_the_same_bytes(self):
        self.killed_and_resumed([])

    @needs_mpi
    def test_a_killed_rank_ends_the_job_which_resumes_to_the_same_bytes(self):
        self.assertIn("signal 9", self.killed_and_resumed(MPIRUN))

    @needs_mpi
    def test_two_ranks_give_the_intervals_of_one(self):
        command = [*self.fit, "--epochs", "10", "--batch-size", "0"]
        self.assertEqual(self.finish(*command)[0], 0)
        alone = self.uppers()
        self.model.unlink()
        status, said = self.finish(*MPIRUN, *command)
        self.assertEqual((status, said.count("Saved")), (0, 1), said)
        self.assertLess(max(abs(a - b) for a, b in zip(alone, self.uppers(), strict=True)), 1e-8)

    @needs_mpi
    def test_an_error_on_one_rank_ends_the_job(self):
        self.checkpoint.write_text("only the first rank reads this")
        status, said = self.finish(*MPIRUN, *self.fit)
        self.assertEqual((status, self.model.exists()), (1, False))
        self.assertIn("not a sound checkpoint", said)
        self.assertIn("only `tapegp fit`", self.finish(*MPIRUN, TAPEGP, "info")[1])


if __name__ == "__main__":
    unittest.main()
