import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import rondo_rl
from rondo_rl import InputError, Run
from rondo_rl.common import callbacks as cb
from rondo_rl.live import LiveRun
from small_runs import ENVS, ROUND, processes_here, results, train

CALLS = ROUND // ENVS  # in a round


class Recorder(cb.BaseCallback):
    def __init__(self, stop_at=None):
        super().__init__()
        self.stop_at, self.seen = stop_at, []

    def _on_training_start(self):
        self.seen.append("start")

    def _on_rollout_start(self):
        self.seen.append("(")

    def _on_step(self):
        assert self.model.num_timesteps == self.num_timesteps
        self.seen.append((self.n_calls, self.num_timesteps))
        self.logger.record("own/calls", self.n_calls)
        return self.num_timesteps != self.stop_at

    def _on_rollout_end(self):
        self.seen.append(")")

    def _on_training_end(self):
        self.seen.append("end")


@pytest.fixture
def holds(monkeypatch):
    """The steps at which the learner has been held."""
    steps, original = [], LiveRun.train_until

    def train_until(live, target):
        yield from original(live, target)
        steps.append(live.steps)

    monkeypatch.setattr(LiveRun, "train_until", train_until)
    return steps


def eval_env():
    env = gymnasium.make("CartPole-v1")
    env.reset(seed=0)
    return env


def test_each_step_is_called_in_order_and_the_bits_stay():
    recorder = Recorder()
    run = train(2, callback=recorder)
    steps = [(call, call * ENVS) for call in range(1, 2 * CALLS + 1)]
    assert recorder.seen == ["start", "(", *steps[:CALLS], ")", "(", *steps[CALLS:], ")", "end"]
    assert results(run) == results(train(2))
    with open(run.path / "progress.csv") as file:
        assert [row["own/calls"] for row in csv.DictReader(file)] == ["8", "16"]


def test_a_stop_ends_its_round_and_a_resumed_run_counts_on():
    run = train(callback=[Recorder(), Recorder(stop_at=2 * ROUND + ENVS)])
    assert (run.steps, run.finished) == (3 * ROUND, False)
    recorder = Recorder()
    rondo_rl.train(run_dir=run.path, callback=recorder)
    assert recorder.seen[2] == (1, 3 * ROUND + ENVS)
    assert results(run) == results(train())


def test_an_exception_leaves_a_checkpoint_and_is_raised():
    def fail(locals_, _):
        return 1 / (locals_["self"].num_timesteps - 3 * ROUND)

    with pytest.raises(ZeroDivisionError):
        train(run_dir="run", callback=fail)
    assert not processes_here()
    assert Run("run").policy(latest=True).steps == 3 * ROUND
    assert results(rondo_rl.train(run_dir="run")) == results(train())
    with open("run/progress.csv") as file:
        assert list(csv.DictReader(file))[-1]["time/total_timesteps"] == str(3 * ROUND)


def test_a_slow_callback_loses_no_actor_and_is_part_of_no_rate(capsys):
    slow = cb.EveryNTimesteps(5 * ROUND, lambda *_: time.sleep(4.5) or True)
    limits = {"run.actor_timeout": 4, "run.env_timeout": 4}
    began = time.monotonic()
    run = train(settings=limits, callback=slow, verbose=1, page="off")
    assert run.finished
    assert run.metrics["seconds"][-1] < time.monotonic() - began - 4.5
    assert "lost actor" not in capsys.readouterr().out


@pytest.mark.parametrize("method", ["__getitem__", "get", "__contains__"])
def test_a_variable_of_the_loop_is_refused_by_name(method):
    with pytest.raises(InputError, match="infos"):
        train(callback=lambda locals_, _: getattr(locals_, method)("infos"))


def test_checkpoints_have_their_round_s_weights_and_only_they_hold_the_learner(holds, capsys):
    saving = cb.CheckpointCallback(3 * CALLS - 1, "saved", "lr0.1")
    run = train(settings={"run.snapshot_every": ROUND}, callback=saving, progress_bar=True)
    assert holds == [3 * ROUND, 6 * ROUND, 8 * ROUND]
    assert saving.n_calls == 8 * CALLS and len(os.listdir("saved")) == 2
    for called, trained in [(3 * ROUND - ENVS, 3 * ROUND), (6 * ROUND - 2 * ENVS, 6 * ROUND)]:
        snapshot = run.path / f"snapshots/{trained:012}.safetensors"
        assert Path(f"saved/lr0.1_{called}_steps.safetensors").read_bytes() == snapshot.read_bytes()
    assert "256/256" in capsys.readouterr().err


@pytest.mark.parametrize("every", [1, 3 * ROUND, 3 * ROUND + 1])
def test_skipping_idle_calls_changes_no_event(every):
    class NeverIdle(cb.EveryNTimesteps):
        pass

    skipping, stepping = Recorder(), Recorder()
    train(callback=cb.EveryNTimesteps(every, skipping))
    train(callback=NeverIdle(every, stepping))
    gap = -(-every // ENVS) * ENVS
    assert [steps for _, steps in skipping.seen[1:]] == list(range(gap, 8 * ROUND + 1, gap))
    assert skipping.seen == stepping.seen


def test_evaluations_are_logged_and_the_best_is_kept():
    def evaluate(folder):
        evaluating = cb.EvalCallback(
            eval_env(), eval_freq=2 * CALLS, log_path=folder, best_model_save_path=folder, verbose=0
        )
        train(callback=evaluating)
        return np.load(f"{folder}/evaluations.npz")

    log = evaluate("first")
    assert log["timesteps"].tolist() == [2 * ROUND, 4 * ROUND, 6 * ROUND, 8 * ROUND]
    assert log["results"].shape == (4, 5) and (log["results"] == log["ep_lengths"]).all()
    best = log["timesteps"][log["results"].mean(axis=1).argmax()]
    assert rondo_rl.Policy.load("first/best_model.safetensors").steps == best
    assert (evaluate("second")["results"] == log["results"]).all()


class Scripted(cb.EvalCallback):
    def __init__(self, scores, **arguments):
        super().__init__(eval_env(), eval_freq=CALLS, verbose=0, **arguments)
        self.scores = iter(scores)

    def _play(self):
        return [next(self.scores)], [1]


def test_the_stopping_rules():
    threshold = cb.StopTrainingOnRewardThreshold(5)
    assert train(callback=Scripted([1, 4, 2, 5], callback_on_new_best=threshold)).steps == 4 * ROUND
    patience = [cb.StopTrainingOnNoModelImprovement(1, min_evals=3)]
    scores = [3, 1, 1, 1, 4, 4, 2]
    assert train(callback=Scripted(scores, callback_after_eval=patience)).steps == 7 * ROUND
    with pytest.raises(InputError, match="must be an EvalCallback's"):
        train(callback=cb.StopTrainingOnRewardThreshold(5))

    run = train(50, callback=cb.StopTrainingOnMaxEpisodes(2))
    assert run.steps == run.episodes["steps"][2 * ENVS - 1]


WANDB_SCRIPT = """
import wandb
from rondo_rl.common.callbacks import WandbCallback
from small_runs import train

with wandb.init() as tracked:
    run = train(callback=WandbCallback(model_save_path="models"), seed=7)
    assert tracked.config["run.seed"] == "7"
    assert tracked.summary["train/return_mean"] == run.metrics["return_mean"][-1]
    assert tracked.summary["eval/mean_return"] == run.evaluations["mean_return"][-1]
    assert tracked.summary["eval/steps"] == tracked.summary["train/steps"] == run.steps
"""


def test_weights_and_biases_gets_settings_metrics_and_the_model(tmp_path):
    variables = {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
        "HOME": str(tmp_path),
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
    }
    subprocess.run([sys.executable, "-Bc", WANDB_SCRIPT], env=os.environ | variables, check=True)
    assert rondo_rl.Policy.load("wandb/latest-run/files/model.safetensors").steps == 8 * ROUND
