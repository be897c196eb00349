"""tools/bench/peers/torch_fastest.py, with stand-ins for PyTorch and for the updates."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SEARCH = Path(__file__).resolve().parents[2] / "tools/bench/peers/torch_fastest.py"
TORCH = """
from types import SimpleNamespace
__version__ = "2.0"
cuda = SimpleNamespace(get_device_name=lambda device: "Card")
def device(name): return SimpleNamespace(type=name.split(":")[0], name=name)
def zeros(count, device):
    if device.name == "cuda:9": raise RuntimeError("invalid device\\nordinal")
    return SimpleNamespace(item=int)
"""
WITHOUT_GRAPHS = """
import json, os, sys
job = json.loads(sys.argv[1])
if job["graphs"]: sys.exit("cannot capture")
if job["compile"]: os.kill(os.getpid(), 15)
print("a remark")
print(json.dumps({"seconds": 1 if job["precision"] == "bf16" else 2}))
"""
QUICK = """print('{"seconds": 3}')"""
# It and its child hold a pipe open for as long as they live.
HANGS = """
import subprocess
with open("alive", "w") as alive:
    subprocess.run(["sh", "-c", "echo started; exec sleep 600"], stdout=alive)
"""


class Search(unittest.TestCase):
    def setUp(self):
        self.directory = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.directory)
        shutil.copy(SEARCH, self.directory)
        self.write(torch=TORCH, torch_sac=WITHOUT_GRAPHS, torch_nature=QUICK, torch_drq=HANGS)
        os.mkfifo(self.directory / "alive")

    def write(self, **modules):
        for name, text in modules.items():
            (self.directory / f"{name}.py").write_text(text)

    def start(self, *words):
        command, pipe = [sys.executable, SEARCH.name, *words], subprocess.PIPE
        return subprocess.Popen(command, cwd=self.directory, stdout=pipe, stderr=pipe, text=True)

    def records(self, *words):
        process = self.start(*words)
        output, errors = process.communicate()
        self.assertEqual((process.returncode, errors), (0, ""))
        return [json.loads(line) for line in output.splitlines()]

    def test_every_update_gets_a_result_before_any_is_compiled(self):
        first, *rest = self.records("wide-sac", "nature-dqn")
        self.assertEqual(first, {"torch": "2.0", "device": "Card"})
        seen = [tuple(record.values()) for record in rest]
        start = [
            ("wide-sac", "CUDA graphs, bf16", "cannot capture"),
            ("nature-dqn", "CUDA graphs, bf16", 3),
            ("wide-sac", "CUDA graphs, TF32", "cannot capture"),
            ("wide-sac", "eager, bf16", 1),
            ("nature-dqn", "CUDA graphs, TF32", 3),
            ("wide-sac", "CUDA graphs, torch.compile, bf16", "cannot capture"),
        ]
        self.assertEqual(seen[:6], start)
        self.assertIn(("wide-sac", "eager, TF32", 2), seen)
        self.assertIn(("wide-sac", "torch.compile, bf16", "ended by signal 15"), seen)
        self.assertEqual(len(set(seen)), 16)

    def test_what_the_time_does_not_allow_is_reported(self):
        _, hung, *rest = self.records("--device", "cpu", "--seconds", "4", "drq-original")
        self.assertRegex(hung["error"], "stopped after|not tried")
        self.assertEqual([each["error"] for each in rest], ["not tried, for lack of time"] * 3)

    def test_no_process_outlives_it(self):
        for ending in signal.SIGTERM, signal.SIGKILL:
            with self.start("drq-original") as process, open(self.directory / "alive") as alive:
                self.assertEqual(alive.readline(), "started\n")
                process.send_signal(ending)
                self.assertEqual(alive.read(), "")

    def test_a_missing_device_or_pytorch_is_one_line(self):
        for torch, cause in (TORCH, "invalid device ordinal"), ("import absent", "'absent'"):
            self.write(torch=torch)
            process = self.start("--device", "cuda:9", "wide-sac")
            output, errors = process.communicate()
            self.assertEqual((process.returncode, output, errors.count("\n")), (1, "", 1))
            self.assertIn(cause, errors)


unittest.main()
