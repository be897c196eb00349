import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import rondo_rl
from rondo_rl import InputError, RondoError, Run, native
from rondo_rl.words import setting_words
from small_runs import ROUND, SMALL, processes_here, results, train, wait_until

WORDS = ["ppo", "env.name=cartpole", *setting_words(SMALL), f"run.steps={8 * ROUND}"]


def test_train_has_the_bits_of_the_command_and_is_silent(capfd):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run = train(rounds=8.0)
    assert capfd.readouterr() == ("", "")
    native.rondo("train", "--run-dir=command", "--page=off", *WORDS)
    assert results(run) == results("command")
    assert (run.steps, run.finished) == (8 * ROUND, True)


def test_verbose_lines_go_through_python_as_a_notebook_needs(capsys):
    train(verbose=1, page="off")
    assert "\ntrained 256 steps" in capsys.readouterr().out


def test_a_warning_of_the_learner_is_a_python_warning():
    run = train(stop_at=3 * ROUND)
    (run.path / "metrics.jsonl").write_text("")
    with pytest.warns(RuntimeWarning, match="metrics.jsonl has lost some of its lines"):
        rondo_rl.train(run_dir=run.path)


@pytest.mark.parametrize(("preset", "lag"), [("ppo", 0), ("dqn", 2)])
def test_a_run_stopped_at_any_round_resumes_to_the_same_bits(preset, lag):
    settings = {"run.lag": lag} | ({"replay.start": ROUND} if preset == "dqn" else {})
    run = train(preset=preset, settings=settings, stop_at=0)
    assert (run.steps, run.finished, run.policy().steps) == (0, False, 0)
    for stop_at, reached in [(1, ROUND), (4 * ROUND, 4 * ROUND)]:
        assert rondo_rl.train(run_dir=run.path, stop_at=stop_at).steps == reached
    assert run.evaluations["steps"].tolist() == [2 * ROUND, 4 * ROUND]
    assert rondo_rl.train(run_dir=run.path).finished
    assert results(run) == results(train(preset=preset, settings=settings))


def test_a_run_as_tables_scores_files_and_a_plot():
    import pandas
    from matplotlib import pyplot

    run = Run(train(run_dir='a "$run$" é', seed=5).path)
    for name in ("metrics", "episodes", "evaluations"):
        expected = pandas.read_json(run.path / f"{name}.jsonl", lines=True, precise_float=True)
        table = pandas.DataFrame(getattr(run, name))
        pandas.testing.assert_frame_equal(table, expected, check_like=True, check_dtype=False)
    assert (run.config["run.seed"], run.config["run.init"]) == ("5", "")

    printed = native.rondo("eval", run, "--json", "--episodes=3", "--seed=2", "--sample")
    assert run.evaluate(3, seed=2, sample=True) == json.loads(printed)
    scores = run.evaluate(3, table=run.path / "test.csv")
    returns = pandas.read_csv(run.path / "test.csv")["return"]
    assert (len(returns), returns.std()) == (3, pytest.approx(scores["std_return"]))
    with pytest.raises(InputError, match="did you mean --episodes"):
        run.evaluate(episode=3)
    native.rondo("export", run, "--c=command.c")
    assert run.export("own.c").read_text() == Path("command.c").read_text()
    assert run.policy().steps == run.summary["best_evaluation"]["steps"]

    pyplot.switch_backend("agg")
    training, evaluation = run.plot().lines
    pyplot.close()
    np.testing.assert_array_equal(training.get_ydata(), run.metrics["return_mean"])
    np.testing.assert_array_equal(evaluation.get_ydata(), run.evaluations["mean_return"])


def test_any_text_comes_back_from_the_config():
    odd = Path('a "#\\\té').absolute()
    train(stop_at=0, run_dir=odd)
    assert train(stop_at=0, settings={"run.init": odd}).config["run.init"] == str(odd)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"settings": {"algo.lrr": 1}}, "unknown setting algo.lrr; did you mean algo.lr"),
        ({"settings": {"algo.lr": print}}, "algo.lr must be a number"),
        ({"settings": {"run.seed": 1}, "seed": 2}, "seed and the setting run.seed disagree"),
        ({"settings": {"env.name": "cartpol"}}, "cartpole"),
        ({"actors": 0}, "--actors"),
        ({"callback": 3}, "callback must be"),
    ],
)
def test_bad_input_is_named_in_one_line_and_leaves_nothing(arguments, cause):
    with pytest.raises(InputError, match=cause) as raised:
        train(**arguments)
    assert "\n" not in str(raised.value)
    assert not Path("runs").exists() and not processes_here()


def test_a_failing_environment_shows_its_own_traceback_once(capfd):
    class Failing(gymnasium.Wrapper):
        def step(self, action):
            result = self.env.step(action)
            if Path("fail").exists():
                self.fall_over()
            return result

        def fall_over(self):
            raise KeyError("no such lever")

    with pytest.raises(RondoError, match="failed three times.*no such lever") as raised:
        train(
            env=lambda: Failing(gymnasium.make("CartPole-v1")),
            callback=lambda *_: Path("fail").touch() or True,
        )
    assert str(raised.value).count("in fall_over") == 1
    assert capfd.readouterr() == ("", "")
    assert not processes_here()


def test_a_vector_gives_the_number_of_environments():
    vector = [lambda: gymnasium.make("CartPole-v1")] * 6
    with pytest.raises(InputError, match="vector of 6"):
        train(env=vector)
    run = rondo_rl.train("ppo", vector, settings={"run.shards": 1}, stop_at=0)
    assert run.config["run.envs"] == "6"
    assert run.evaluate(2, threads=1)["episodes"] == 2


def test_a_remote_actor_joins_with_keys(capsys):
    native.rondo("keygen")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    words = [native.program("actor"), "--connect", address, "--keys=keys/actor", "--threads=1"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as actor:

        def await_actor(locals_, _):
            if locals_["self"].num_timesteps == ROUND:
                assert any("joined" in line for line in actor.stderr)
            return True

        try:
            run = train(listen=address, keys="keys", callback=await_actor, verbose=1, page="off")
            assert actor.wait(60) == 0
        finally:
            actor.kill()
    assert f"/{actor.pid} joined" in capsys.readouterr().out
    assert results(run) == results(train())


SCRIPT = """
import os, signal, sys, time
from small_runs import ROUND, train
signal.signal(signal.SIGINT, signal.default_int_handler)

def pause(locals_, _):
    if locals_["self"].num_timesteps == 3 * ROUND:
        if os.fork() == 0:  # it outlives a parent that is killed
            os.chdir("/")
            os._exit(len(sys.stdin.read()))
        open("held", "w").close()
        time.sleep(120)
    return True

held = sys.argv[1] == "held"
train(8 if held else 10**9, run_dir="run", callback=pause if held else None)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("when", ["held", "training"])
def test_the_run_saves_and_ends_on_ctrl_c_and_when_python_dies(number, when):
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    with (
        open("errors", "w") as errors,
        subprocess.Popen(
            [sys.executable, "-B", "-c", SCRIPT, when],
            env=os.environ | {"PYTHONPATH": path},
            stdin=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        ) as script,
    ):
        sign = Path("held" if when == "held" else "run/evaluations.jsonl")
        try:
            wait_until(lambda: sign.exists() and (when == "held" or sign.stat().st_size))
        finally:
            (os.killpg if number == signal.SIGINT else os.kill)(script.pid, number)
        assert script.wait(60) == -number
        if number == signal.SIGINT:
            assert not processes_here()
            assert "resumes the run" in Path("errors").read_text()
        wait_until(lambda: not processes_here())
    steps = Run("run").summary["steps"]
    assert steps > 0 and rondo_rl.train(run_dir="run", stop_at=0).steps == steps
    if when == "held":
        assert steps == 3 * ROUND
        assert results(rondo_rl.train(run_dir="run")) == results(train())


@contextlib.contextmanager
def controlled():
    ours, theirs = socket.socketpair()
    words = [native.program("rondo"), "train", f"--control={theirs.fileno()}", "--page=off", *WORDS]
    with subprocess.Popen(words, pass_fds=[theirs.fileno()]) as process, ours:
        theirs.close()
        with ours.makefile() as lines:
            yield ours, map(json.loads, lines), process


def test_reports_carry_each_evaluation_once():
    with controlled() as (control, events, process):
        control.sendall(f"until {4 * ROUND}\nevaluations\ngo\n".encode())
        events = list(events)
    assert (process.returncode, events[-1]["event"], events[-1]["error"]) == (0, "end", None)
    holds = [event for event in events if event["event"] == "hold"]
    assert [hold["metrics"]["steps"] for hold in holds] == [0, 4 * ROUND, 4 * ROUND]
    assert holds[-1]["pending_evaluations"] == 0
    reported = [one["mean_return"] for event in events[1:] for one in event["evaluations"]]
    assert reported == pytest.approx(Run("runs/ppo-1").evaluations["mean_return"])


@pytest.mark.parametrize("command", [b"until soon\n", b"x" * 1000])
def test_a_bad_command_stops_the_run_with_a_checkpoint(command):
    with controlled() as (control, events, process):
        control.sendall(command)
        end = next(event for event in events if event["event"] == "end")
    assert "is not a command" in end["error"] and end["resumable"]
    assert process.returncode == 2


def test_control_needs_a_socket():
    with pytest.raises(InputError, match="descriptor 9 is not an open stream socket"):
        native.rondo("train", "--control=9", *WORDS)
