"""Tries the installed package. install.sh runs this where only its dependencies are installed."""

import json
import os
import re
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import gymnasium as gym
import numpy as np
from rondo_rl import native

COMMANDS = Path(sys.executable).parent
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\.so\.\d+")
BACK_END = native.library("librondo_cuda.so")


def command(name, *words, **options):
    options = {"stdout": subprocess.PIPE, "text": True, "timeout": 120} | options
    return subprocess.run([COMMANDS / name, *words], **options)


def libraries_of(file):
    listing = subprocess.check_output(["/usr/bin/ldd", file], text=True)
    return dict(re.findall(r"\t(\S+) => (.+?)(?: \(0x\w+\))?$", listing, re.MULTILINE))


def is_under(path, folder):
    return Path(path).resolve().is_relative_to(folder.resolve())


def check_the_files():
    assert is_under(native.PACKAGE, Path(sys.prefix))
    assert command("rondo", "--version").stdout.split()[1] == metadata.version("rondo-rl")
    assert "RondoEnv" in (native.INCLUDE / "rondo/env.h").read_text()
    assert "Copyright" in (native.PACKAGE / "licenses/libzmq5").read_text()
    assert ("gpu" in metadata.metadata("rondo-rl").get_all("Provides-Extra")) == BACK_END.exists()


def check_that_only_glibc_comes_from_the_system():
    policy = native.library("librondo_policy.so")
    for file in [*map(native.program, ["rondo", "learner", "actor"]), policy]:
        others = {n: path for n, path in libraries_of(file).items() if not GLIBC.fullmatch(n)}
        assert others, file
        for name, path in others.items():
            assert is_under(path, native.PACKAGE), (file, name, path)
            assert file != policy or name.startswith("rondo-"), name


def check_that_a_command_ends_as_its_program_does():
    assert command("rondo", "prests", stderr=subprocess.DEVNULL).returncode == 2
    reader, writer = os.pipe()
    os.close(reader)
    assert command("rondo", "presets", stdout=writer).returncode == -signal.SIGPIPE


def check_that_an_actor_joins_a_learner_with_a_python_environment():
    address = f"ipc://{Path.cwd()}/socket"
    settings = ["cartpole-dqn", "env.name=gym:CartPole-v1", "run.steps=500", "run.device=cpu"]
    options = ["--run-dir", "joined", "--listen", address, "--page", "off"]
    joining = ["--connect", address, "--allow-env", "gym:CartPole-v1", "--threads", "1", "--quiet"]
    learner = subprocess.Popen(
        [COMMANDS / "learner", *settings, *options], stdout=subprocess.DEVNULL
    )
    try:
        assert command("actor", *joining).returncode == 0
        assert learner.wait(120) == 0
    finally:
        learner.kill()
    assert json.loads(Path("joined/summary.json").read_text())["steps"] >= 500


def check_that_a_model_trains_saves_loads_and_predicts():
    from rondo_rl import PPO

    model = PPO("MlpPolicy", "CartPole-v1", n_steps=512, seed=1, device="cpu").learn(6000)
    model.save("model")
    loaded = PPO.load("model")
    env, steps = gym.make("CartPole-v1"), 0
    for seed in range(5):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            action, _ = loaded.predict(observation, deterministic=True)
            assert np.array_equal(action, model.predict(observation, deterministic=True)[0])
            observation, _, terminated, truncated, _ = env.step(action)
            over, steps = terminated or truncated, steps + 1
    assert steps / 5 > 60, steps  # random play lasts 22 steps


def check_that_cublas_comes_from_the_extra():
    cublas = [path for name, path in libraries_of(BACK_END).items() if "cublas" in name]
    assert cublas and all(is_under(path, Path(sys.prefix)) for path in cublas), cublas
    said = command("rondo", "selftest", stderr=subprocess.STDOUT, env={"LD_DEBUG": "libs"}).stdout
    started = re.findall(r"calling init: (.*)", said)
    assert set(cublas) <= set(started), started
    assert any(path.endswith(BACK_END.name) for path in started), started


checks = [
    check_the_files,
    check_that_only_glibc_comes_from_the_system,
    check_that_a_command_ends_as_its_program_does,
    check_that_an_actor_joins_a_learner_with_a_python_environment,
    check_that_a_model_trains_saves_loads_and_predicts,
]
if any(package.name.startswith("nvidia-cublas") for package in metadata.distributions()):
    checks.insert(0, check_that_cublas_comes_from_the_extra)
for check in checks:
    check()
    print("ok", check.__name__, flush=True)
