import json
import os
import runpy
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import optuna
import pandas
import pytest
import rondo_rl
from rondo_rl import InputError, RondoError, native
from rondo_rl.words import setting_words
from small_runs import ROUND, SMALL, processes_here, results, train, wait_until

CARTPOLE = SMALL | {"env.name": "cartpole"}


def seeds(count, settings=None, **arguments):
    chosen = CARTPOLE | (settings or {})
    return rondo_rl.train_seeds("ppo", seeds=count, settings=chosen, steps=4 * ROUND, **arguments)


def paying_env():
    """Its class is local, so that it travels as one from a notebook does."""

    class Paying(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 1, (1,))
        action_space = gymnasium.spaces.Discrete(2)

        def __init__(self, pay=1):
            self.pay = pay

        def reset(self, *, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            return np.zeros(1, np.float32), 12 / self.pay, True, False, {}

    return Paying


def test_a_group_holds_the_runs_that_train_gives_and_is_silent(capfd):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        group = seeds(2, seed=5)
    assert capfd.readouterr() == ("", "")
    assert group.path.parent == Path("runs").absolute()
    single = train(rounds=4, seed=6)
    assert list(group.runs) == [5, 6] and results(group.runs[6]) == results(single)
    table = pandas.DataFrame(group.evaluations)
    assert list(table[table.seed == 6].mean_return) == list(single.evaluations["mean_return"])

    assert list(rondo_rl.train_seeds(run_dir=group, seeds=3, verbose=1).runs) == [5, 6, 7]
    assert "3 seeds" in capfd.readouterr().out


def test_a_comparison_agrees_with_pandas():
    groups = [seeds(3, {"algo.lr": lr}) for lr in (0.0001, 0.1)]
    comparison = rondo_rl.compare(groups, output="out.svg")
    last = [pandas.DataFrame(g.evaluations).groupby("seed").mean_return.last() for g in groups]
    table = pandas.DataFrame(comparison.groups)
    assert list(table["algo.lr"]) == [0.0001, 0.1] and list(table.seeds) == [3, 3]
    assert list(table["mean"]) == pytest.approx([scores.mean() for scores in last])
    assert list(comparison.scores["score"]) == pytest.approx([*last[0], *last[1]])
    wins = np.mean([(a > b) + (a == b) / 2 for a in last[0] for b in last[1]])
    (pair,) = pandas.DataFrame(comparison.pairs).itertuples()
    assert (pair.probability, pair.outcome) == (pytest.approx(wins), "too few seeds")
    ends = pandas.DataFrame(comparison.curves()).groupby("group", sort=False)["mean"].last()
    assert list(ends) == pytest.approx(list(table["mean"]))
    assert "algo.lr" in str(comparison) and Path("out.svg").exists()


def test_a_sweep_tunes_a_local_environment():
    sweep = rondo_rl.sweep(
        "ppo",
        paying_env(),
        tune={"env.pay": [4, 2]},
        settings={"run.shards": 1, "run.envs": 2, "run.rollout": 8, "eval.episodes": 2},
        steps=ROUND,
        grid=True,
        seeds=0,
    )
    table = pandas.DataFrame(sweep.trials)
    assert list(table.score) == list(12 / table["env.pay"]) == [3, 6]
    assert sweep.best["env.pay"] == "2"


def test_a_sweep_has_the_trials_of_the_command():
    tune = {"net.hidden": [[4, 4], [6]], "algo.lr": "log:1e-4:1e-2"}
    sweep = rondo_rl.sweep("ppo", tune=tune, trials=3, seeds=1, settings=CARTPOLE, steps=ROUND)
    words = ["--tune=net.hidden=[4,4],6", "--tune=algo.lr=log:1e-4:1e-2", "--trials=3", "--seeds=1"]
    words += ["--json", "--run-dir=command", "ppo", f"run.steps={ROUND}", *setting_words(CARTPOLE)]
    assert sweep.result == json.loads(native.rondo("sweep", *words))
    table = pandas.DataFrame(sweep.trials)
    assert table.equals(pandas.DataFrame(rondo_rl.Sweep("command").trials))
    assert table["algo.lr"].between(1e-4, 1e-2).all() and len(table) == 3


def test_an_error_in_the_environment_comes_with_its_traceback():
    with pytest.raises(RondoError, match=r"(?s)12 / self.pay.*ZeroDivisionError"):
        rondo_rl.train_seeds("ppo", paying_env(), seeds=1, settings=SMALL | {"env.pay": 0})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: seeds(2, {"algo.lrr": 1}), "algo.lrr"),
        (lambda: seeds(None), "seeds is needed"),
        (lambda: rondo_rl.compare("nowhere"), "nowhere"),
        (lambda: rondo_rl.sweep("cartpole-ppo", tune={"algo.lr": (1e-5, 1e-2)}), "list of choices"),
        (lambda: rondo_rl.sweep("cartpole-ppo", tune={"algo.lr": "log:0:1"}), "above 0"),
        (lambda: rondo_rl.Sweep("."), "holds no sweep"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(call, message):
    with pytest.raises(InputError, match=message):
        call()
    assert not list(Path().glob("runs/*"))


def test_optuna_prunes_a_poor_trial_and_not_a_good_one():
    objective = runpy.run_path(Path(__file__).parents[2] / "docs/examples/optuna_study.py")[
        "objective"
    ]
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(1))
    for lr in (0.002, 0.000001):
        study.enqueue_trial({"algo.lr": lr, "algo.epochs": 5})
    study.optimize(objective, n_trials=2)
    good, poor = study.trials
    assert good.value > 3 * poor.value and len(good.intermediate_values) == 5
    assert poor.state == optuna.trial.TrialState.PRUNED and len(poor.intermediate_values) < 5


SCRIPT = """
import signal, rondo_rl
signal.signal(signal.SIGINT, signal.default_int_handler)
rondo_rl.train_seeds("cartpole-ppo", seeds=2, steps=1e9, settings={"eval.every": 256}, run_dir="g")
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_group_saves_and_ends_on_ctrl_c_and_when_python_dies(number):
    sign = Path("g/seed-1/evaluations.jsonl")
    command = [sys.executable, "-B", "-c", SCRIPT]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as script:
        try:
            wait_until(lambda: sign.exists() and sign.stat().st_size)
        finally:
            os.killpg(script.pid, number)
        errors = script.communicate(timeout=60)[1].decode()
    assert script.returncode == -number
    if number == signal.SIGINT:
        assert not processes_here() and "run_dir='g' resumes it" in errors
    wait_until(lambda: not processes_here())
    assert rondo_rl.Group("g").runs[1].summary["steps"] > 0


def test_a_walk_forward_gives_its_folds():
    settings = {"env.candles": 900, "env.episode": 20, "run.envs": 2, "eval.episodes": 2}
    lengths = {"train": "5d", "test": "1w", "seeds": 1}
    walk = rondo_rl.walk_forward(settings=settings, steps=1024, run_dir="w", **lengths)
    assert list(walk.folds["test_from"]) == ["2000-01-26 00:00:00", "2000-02-02 00:00:00"]
    assert walk.folds["candles"].sum() == rondo_rl.WalkForward("w").result["candles"] == 300
