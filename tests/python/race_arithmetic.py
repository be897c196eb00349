"""The arithmetic of `make bench`, on made-up runs."""

import unittest
from pathlib import Path

from race import install, report
from race.peers import PROGRAMS, UPDATE_PROGRAMS, PyTorch, StableBaselines
from race.process import RaceError
from race.rondo import read_update
from race.rows import PPO_WIDE, PQN, ROWS, sac
from race.turns import Outcome, race
from race.work import Row, Run, check_work, needs_mujoco

RATE = Row("rate", "", "steps/s", "Peer", 2)
GOAL = Row("goal", "", "seconds", "Peer", goal=("mean_return", 10))


def runs(*seconds, **more):
    return [Run(each, steps=600, **more) for each in seconds]


class Side:
    def __init__(self, seconds):
        self.seconds = seconds

    def install(self):
        pass

    def choices(self, row):
        return {"blas": ["a", "b", "c"], "threads": [1, 2]}

    def run(self, row, seed, options):
        key = tuple(options.values())
        if key not in self.seconds:
            raise RaceError("absent")
        return Run(self.seconds[key], steps=600)


class Torch(PyTorch):
    """Graphs and bf16 each halve the time, and there is no compiler."""

    def install(self):
        pass

    def start(self, job):
        if job["compile"]:
            raise RaceError("no compiler")
        return Run(4 / (1 + job.get("graphs", 0)) / (1 + (job["precision"] == "bf16")), updates=1)


class Ours:
    """The seconds of a run in each precision."""

    def __init__(self, **seconds):
        self.seconds = seconds

    def precisions(self, row):
        return [name for name in row.precisions if name in self.seconds]

    def run(self, row, seed, precision):
        return Run(self.seconds[precision], updates=1, steps=600)


class Arithmetic(unittest.TestCase):
    def test_a_ratio_is_of_medians(self):
        outcome = Outcome(RATE, runs(1, 2, 6), runs(3, 5, 100))
        line = "| 300 (100 to 600) | Peer | 120 (6.00 to 200) | 2.50 | 2x | met |"
        self.assertIn(line, report.results([outcome]))
        self.assertIs(Outcome(RATE, runs(2), runs(3.9)).met, False)

    def test_a_missed_goal_counts_as_the_slowest(self):
        outcome = Outcome(GOAL, runs(1, 2, score=10) + runs(0.5, score=9), runs(8, score=11))
        self.assertIn("| 2.00 (1.00 to never) | Peer | 8.00 | 4.00 |", report.results([outcome]))

    def test_the_peer_keeps_its_fastest_options(self):
        peer = Side({("a", 1): 4, ("b", 1): 3, ("b", 2): 5})
        outcome = race(RATE, Ours(fp32=1), peer, 3)
        self.assertEqual(outcome.options, {"blas": "b", "threads": 1})
        self.assertEqual((outcome.ratio, len(outcome.theirs), len(outcome.problems)), (3, 3, 1))

    def test_pytorch_races_at_its_fastest_and_the_report_names_it(self):
        rows = {row.name: row for row in ROWS}
        for name, ratio, best in ("drq", 2, "precision=bf16"), ("gpu-drq", 1, "graphs=True"):
            outcome = race(rows[name], Ours(fp32=1), Torch(Path()), 2)
            self.assertEqual(outcome.ratio, ratio)
            self.assertIn("| PyTorch, bf16 |", report.results([outcome]))
            self.assertRegex(report.details([outcome], 1), f"{best}.*compile=False")
            self.assertIn("no compiler", report.problems([outcome]))

    def test_rondo_races_its_faster_precision_and_reports_both(self):
        drq = next(row for row in ROWS if row.name == "drq")
        for bf16, best, ratio in (0.5, "bf16", 4), (4, "fp32", 2):
            outcome = race(drq, Ours(fp32=1, bf16=bf16), Torch(Path()), 1)
            self.assertEqual(outcome.ratio, ratio)
            self.assertIn(f", {best} | PyTorch", report.results([outcome]))
            self.assertIn("| fp32 | 1.00 | 2.00 |", report.precisions([outcome]))
            self.assertRegex(report.precisions([outcome]), rf"bf16 \| \S+ \| {2 / bf16:.2f} ")

    def test_every_update_has_a_program_and_a_gpu_row(self):
        on_gpu = {row.update for row in ROWS if row.update and row.device == "cuda"}
        self.assertEqual(on_gpu, set(UPDATE_PROGRAMS))
        for program in UPDATE_PROGRAMS.values():
            self.assertTrue((PROGRAMS / program).exists(), program)

    def test_rondo_goes_on_without_a_peer(self):
        outcome = race(RATE, Ours(fp32=1), Side({}), 3)
        self.assertEqual((len(outcome.ours), outcome.ratio, outcome.met), (3, None, None))

    def test_too_little_work_is_refused(self):
        ppo, replay = PPO_WIDE | {"run.steps": 8192}, sac("64,64", 100, 10_000)
        check_work(ppo, Run(1, 16, 8192), "")
        check_work(replay, Run(1, 9984, 10_048), "")
        for job, run in (ppo, Run(1, 15, 8192)), (ppo, Run(1)), (replay, Run(1, 9800, 10_000)):
            self.assertRaises(RaceError, check_work, job, run, "")

    def test_pqn_is_counted_by_epochs(self):
        pqn = PQN | {"run.steps": 2048}
        check_work(pqn, Run(1, 64, 2048), "")
        self.assertRaises(RaceError, check_work, pqn, Run(1, 63, 2048), "")

    def test_every_seed_must_do_the_work(self):
        ppo = PPO_WIDE | {"run.steps": 8192}
        check_work(ppo, Run(1, 3 * 16, 3 * 8192), "", seeds=3)
        for run in Run(1, 2 * 16, 2 * 8192), Run(1, 2 * 16, 3 * 8192):
            self.assertRaises(RaceError, check_work, ppo, run, "", seeds=3)

    def test_compiling_is_reported_apart(self):
        outcome = Outcome(RATE, ours=runs(1), theirs=runs(2, compile_seconds=7))
        self.assertEqual(outcome.ratio, 2)
        self.assertIn("2.00 s, after compiling for 7.00 s", report.details([outcome], 1))

    def test_an_update_is_read_by_its_whole_name(self):
        run = read_update("snake", "snake-x 1.0M 9.0 1 1.0\nsnake  1.0M  20.0  50000  100.0\n")
        self.assertAlmostEqual(run.seconds, 20e-6)
        self.assertAlmostEqual(run.multiply_adds, 1e6)

    def test_the_mujoco_row_races_the_versions_that_are_tested(self):
        tested = Path(__file__).with_name("requirements.txt").read_text().split()
        self.assertLessEqual(set(install.MUJOCO), set(tested))
        (row,) = (row for row in ROWS if needs_mujoco(row.settings) and row.device == "cpu")
        self.assertNotIn("vector", StableBaselines(Path()).choices(row))  # those are CartPoles

    def test_no_two_rows_share_a_name(self):
        self.assertEqual(len({row.name for row in ROWS}), len(ROWS))


unittest.main()
