import copy
import gc
import io
import json
import math
import shlex
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from rondo_rl import DQN, PPO, SAC, InputError, RecurrentPPO, native
from rondo_rl.common.callbacks import BaseCallback

CARTPOLE = "CartPole-v1"
STORED = Path(__file__).parents[1] / "compatibility" / "models"
OBSERVATIONS = np.random.default_rng(0).uniform(-1, 1, (64, 4)).astype(np.float32)


def small_ppo(env=CARTPOLE, **arguments):
    return PPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=3, device="cpu", **arguments)


def tensors(data):
    """Of a safetensors file."""
    size = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + size])
    del header["__metadata__"]
    body = data[8 + size :]
    return {name: body[slice(*entry["data_offsets"])] for name, entry in header.items()}


def weights(model):
    found = tensors(model.policy.to_bytes())
    return {name: data for name, data in found.items() if "layer" in name}


def adam_steps(saved):
    state = next(n for n in zipfile.ZipFile(saved).namelist() if "state" in n)
    data = zipfile.ZipFile(saved).read(state)
    at = data.index(b".adam.scalars") + len(b".adam.scalars") + 16  # past the shape and the size
    correction = np.frombuffer(data, np.float64, 1, at)[0]  # 1 - 0.9^steps
    return round(math.log(1 - correction, 0.9))


def test_learn_gives_the_bits_of_its_command_and_follows_the_schedule():
    def rate(progress):
        return 1e-3 if progress > 0.6 else 4e-4 * progress**2 + 1e-5

    model = small_ppo(learning_rate=rate, tensorboard_log="logs")
    words = shlex.split(model.command(256))
    model.learn(256, tb_log_name="first")
    native.rondo(*words[1:], "--run-dir", "command", "--page", "off")
    assert tensors(model.policy.to_bytes()) == tensors(
        Path("command/policy.safetensors").read_bytes()
    )
    wanted = [rate(1 - steps / 256) for steps in range(32, 257, 32)]
    np.testing.assert_allclose(model.run.metrics["lr"], wanted, rtol=1e-5)
    assert list(Path("logs/first_1").glob("events.out.tfevents.*"))


def test_a_loaded_model_acts_alike_and_goes_on_with_its_optimizer():
    model = small_ppo().learn(64).learn(64, reset_num_timesteps=False)
    assert model.num_timesteps == 128
    assert list(model.run.metrics["steps"]) == [32, 64, 96, 128]
    model.save("models/ppo")
    assert adam_steps("models/ppo.zip") == 4

    loaded = PPO.load("models/ppo")
    assert loaded.observation_space == model.observation_space
    actions = [m.predict(OBSERVATIONS, deterministic=True)[0] for m in (model, loaded)]
    np.testing.assert_array_equal(*actions)
    with pytest.raises(InputError, match="no environment"):
        loaded.learn(32)

    # At a rate of 0, what it has afterwards is what it started from.
    loaded = PPO.load("models/ppo.zip", CARTPOLE, custom_objects={"learning_rate": 0}, n_envs=2)
    loaded.learn(64, reset_num_timesteps=False)
    assert loaded.num_timesteps == 192
    assert weights(loaded) == weights(model) != {}
    loaded.save(file := io.BytesIO())
    assert adam_steps(file) == 5
    assert PPO.load(file).num_timesteps == copy.deepcopy(loaded).num_timesteps == 192

    run, path = model.run, model.run.path
    del model
    gc.collect()
    assert run.steps == 128
    del run
    gc.collect()
    assert not path.exists()


def test_the_replay_goes_on_through_a_file():
    def replay_bytes(model):
        model.save_replay_buffer(file := io.BytesIO())
        return sum(m.file_size for m in zipfile.ZipFile(file).infolist() if "replay" in m.filename)

    small = {"batch_size": 8, "buffer_size": 2000, "policy_kwargs": {"net_arch": [8]}}
    model = SAC("MlpPolicy", "Pendulum-v1", seed=1, **small).learn(400)
    model.save("sac")
    model.save_replay_buffer("sac")
    loaded = SAC.load("sac", "Pendulum-v1")
    loaded.load_replay_buffer("sac")
    loaded.learn(200, reset_num_timesteps=False)
    assert (model.replay_buffer.size(), loaded.replay_buffer.size()) == (400, 600)
    assert replay_bytes(loaded) == pytest.approx(1.5 * replay_bytes(model), rel=0.02)
    assert loaded.run.metrics["updates"][-1] == 200
    assert loaded.run.metrics["temperature"][0] < model.run.metrics["temperature"][-1]


def test_after_ctrl_c_the_model_acts_saves_and_goes_on():
    class Interrupt(BaseCallback):
        def _on_step(self):
            if self.num_timesteps == 200:
                self.model.save("within")
                with pytest.raises(InputError, match="gamma cannot change"):
                    self.model.gamma = 0.5
                raise KeyboardInterrupt
            return True

    model = DQN("MlpPolicy", CARTPOLE, seed=1, buffer_size=1000)
    with pytest.raises(KeyboardInterrupt):
        model.learn(100_000, Interrupt())
    assert model.num_timesteps == 200
    model.save("after")
    assert weights(DQN.load("within")) == weights(DQN.load("after")) == weights(model)
    assert model.learn(100, reset_num_timesteps=False).num_timesteps == 300
    assert model.exploration_rate == pytest.approx(0.05)  # a tenth of 300 steps is long past


def test_a_model_acts_and_saves_before_it_learns():
    small = {"policy_kwargs": {"lstm_hidden_size": 4}, "n_steps": 16, "learning_rate": 0}
    model = RecurrentPPO("MlpLstmPolicy", CARTPOLE, **small)
    action, state = model.predict(OBSERVATIONS[0])
    assert model.action_space.contains(action)
    assert state is not None
    model.save("new")
    assert weights(RecurrentPPO.load("new", CARTPOLE).learn(16)) == weights(model)


def test_observations_of_any_scale_learn():
    def make():
        space = gymnasium.spaces.Box(-np.inf, np.inf, (4,))
        env = gymnasium.make(CARTPOLE)
        return gymnasium.wrappers.TransformObservation(env, lambda x: 1000 * x + 5000, space)

    model = PPO("MlpPolicy", make, n_steps=128, n_envs=4, learning_rate=1e-3, seed=1).learn(6144)
    assert model.run.episodes["return"][-10:].mean() > 70  # a random policy has 22


class ImageAndNumbers(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict(
        image=gymnasium.spaces.Box(0, 255, (6, 6, 3), np.uint8),
        numbers=gymnasium.spaces.Box(0, 1000, (2,)),
    )
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        image = self.np_random.integers(0, 256, (6, 6, 3), np.uint8)
        return {"image": image, "numbers": np.float32([500, 700])}, {}

    def step(self, action):
        return self.reset()[0], 0.0, True, False, {}


@pytest.mark.parametrize(("model", "small"), [(PPO, {"n_steps": 8}), (DQN, {"buffer_size": 99})])
def test_numbers_are_standardized_and_the_image_beside_them_is_not(model, small):
    found = tensors(model("MultiInputPolicy", ImageAndNumbers, **small).learn(8).policy.to_bytes())
    assert np.frombuffer(found["normalizer.mean"], np.float32).tolist() == [0] * 108 + [500, 700]
    assert set(np.frombuffer(found["normalizer.scale"], np.float32)[:108]) == {1}


def rezipped(changes, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(STORED / "ppo-1.zip") as source:
        entries = {name: source.read(name) for name in source.namelist()}
    header = json.loads(entries["rondo.json"])
    changes(entries, header)
    if "rondo.json" in entries:
        entries["rondo.json"] = json.dumps(header)
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file


def as_stable_baselines3(entries, header):
    entries.clear()
    entries["data"] = "{}"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (as_stable_baselines3, "Stable-Baselines3 saved it"),
        (lambda entries, _: entries.update({"../outside": ""}), "never writes"),
        (lambda entries, _: entries.update({"policy.safetensors": "cut"}), "policy.safetensors"),
        (lambda _, header: header.update(format=2), "newer Rondo"),
        (lambda _, header: header.update({"class": "SAC"}), "model of SAC"),
        (lambda _, header: header.pop("arguments"), "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(changes, message):
    with pytest.raises(InputError, match=message):
        PPO.load(rezipped(changes))


def test_compressed_and_cut_files_are_refused():
    with pytest.raises(InputError, match="compressed"):
        PPO.load(rezipped(lambda *_: None, zipfile.ZIP_DEFLATED))
    with pytest.raises(InputError, match="damaged"):
        PPO.load(io.BytesIO((STORED / "ppo-1.zip").read_bytes()[:-100]))


def test_a_file_cannot_name_code_or_other_files():
    named = {"env.wrappers": "module.f", "eval.env.x": "y", "run.init": "/x", "algo.entropy": 0.1}
    file = rezipped(lambda _, header: header["arguments"].update(settings=named, run_dir="/x"))
    model = PPO.load(file)
    assert (model.settings, model.run_dir) == ({"algo.entropy": 0.1}, None)


def test_a_failed_save_leaves_the_earlier_file(monkeypatch):
    def no_room(descriptor):
        raise OSError("no room")

    Path("out").mkdir()
    Path("out/model.zip").write_text("earlier")
    monkeypatch.setattr("os.fsync", no_room)
    with pytest.raises(OSError, match="no room"):
        PPO.load(STORED / "ppo-1.zip").save("out/model")
    assert [path.read_text() for path in Path("out").iterdir()] == ["earlier"]


def test_a_stored_model_of_format_1_acts_and_goes_on():
    model = PPO.load(STORED / "ppo-1.zip", CARTPOLE)
    actions = model.predict(OBSERVATIONS[:16], deterministic=True)[0]
    assert actions.tolist() == json.loads((STORED / "ppo-1.json").read_text())
    assert model.learning_rate(0.25) == pytest.approx(0.0025)
    assert model.learn(32, reset_num_timesteps=False).num_timesteps == 96
    with pytest.raises(InputError, match="observation_space"):
        model.set_env("Acrobot-v1")


def test_a_stored_replay_buffer_of_format_1_goes_on():
    model = DQN.load(STORED / "dqn-1.zip", CARTPOLE)
    actions = model.predict(OBSERVATIONS[:16], deterministic=True)[0]
    assert actions.tolist() == json.loads((STORED / "dqn-1.json").read_text())
    model.load_replay_buffer(STORED / "dqn-1.pkl")
    model.learn(32, reset_num_timesteps=False)
    assert (model.num_timesteps, model.replay_buffer.size()) == (96, 96)
