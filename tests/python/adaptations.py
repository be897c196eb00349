"""Checks of how the bridge takes keywords, wrappers, masks and observations."""

import dataclasses
import functools
import importlib.util
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/python"))
sys.dont_write_bytecode = True

from rondo_bridge import Refusal, hooks, makers, results, spaces  # noqa: E402
from rondo_bridge.adaptation import Adaptation  # noqa: E402
from rondo_bridge.describe import describe  # noqa: E402


class Meter(gymnasium.Env):
    """Reads 1000 or 1050, and pays 100 for saying which and 50 otherwise, four times."""

    observation_space, action_space = Box(0, 2000, (1,), np.float32), Discrete(2)

    def show(self):
        self.side = int(self.np_random.integers(2))
        return np.float32([1000 + 50 * self.side])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show(), {}

    def step(self, action):
        reward, self.steps = 50.0 + 50 * (action == self.side), self.steps + 1
        return self.show(), reward, self.steps == 4, False, {}


def showing(space, observation, actions=Meter.action_space):
    env = Meter()
    env.observation_space, env.action_space = space, actions
    env.reset = lambda **options: (observation, {})
    env.step = lambda action: (observation, 0.0, False, False, {})
    return env


def made(function, training=True, **settings):
    sys.modules["__main__"].subject = function
    return makers.make_checked("gym:__main__:subject", settings, training)


def refusal(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except Refusal as error:
        return str(error)
    raise AssertionError("it was not refused")


def episode(env):
    """Its observations, its rewards and its last info."""
    first, _ = env.reset(seed=3)
    steps = [env.step(0) for _ in range(4)]
    observations = [np.ravel(seen)[-1] for seen in (first, *(step[0] for step in steps))]
    return observations, [step[1] for step in steps], steps[-1][4]


# Keywords


class Meadow(Meter):
    def __init__(self, windy=True, lamp="off", wet: bool | None = None, odd=None, maxSpeed=1):
        self.got = {"windy": windy, "lamp": lamp, "wet": wet, "odd": odd, "maxSpeed": maxSpeed}


class Heir(Meadow):
    def __init__(self, **options):
        icy, top = options.pop("icy", True), options.pop("topGear", 0)
        super().__init__(**options)
        self.got |= {"icy": icy, "topGear": top}


class Keeper(Meter):
    def __init__(self, **options):
        self.got = options


class Dropper(Meter):
    def __init__(self, speed=1, noise=False, **unused):
        self.got = {"noise": noise, "loud": noise == "loud"}


@dataclasses.dataclass
class Record(Meter):
    windy: bool = True

    def __post_init__(self):
        self.got = vars(self)


def through_make(**options):
    return gymnasium.make("Kept-v0", **options)


def got(function, key, text, name=None):
    return made(function, **{key: text}).unwrapped.got[name or key]


def check_words_for_flags():
    gymnasium.register("Kept-v0", Keeper, kwargs={"windy": True})
    flags = [(Meadow, "windy"), (Meadow, "wet"), (Heir, "windy"), (Heir, "icy"), (Record, "windy")]
    flags += [(through_make, "windy"), (functools.partial(Keeper, icy=False), "icy")]
    for function, key in flags:
        for word in ("no", "Off", "off", "FALSE", "false"):
            assert got(function, key, word) is False, (function, key, word)
        assert got(function, key, "YES") is True
        assert f"env.{key} must be true or false" in refusal(got, function, key, "flase")
    assert makers.make_checked("gym:Kept-v0", {"windy": "no"}, True).unwrapped.got["windy"] is False
    assert got(Heir, "lamp", "off") == "off" and got(Heir, "lamp", "off")
    assert got(Meadow, "windy", '"no"') == "no"
    assert got(Dropper, "noise", "loud", "loud") and got(Dropper, "noise", "no") is False
    for function in (Meadow, Keeper):
        assert got(function, "odd", "off") == "off" and not got(function, "odd", "off")


def check_names_of_keywords():
    assert got(Keeper, "maxSpeed", "3") == 3
    assert got(Heir, "MAXSPEED", "3", "maxSpeed") == got(Heir, "topgear", "3", "topGear") == 3
    assert "did you mean speed?" in refusal(made, Dropper, sped="3")
    assert "env.Top: it takes no such" in refusal(made, Meadow, Top="3")
    made(Dropper, sped="3", rondo_conversions="1")


# Wrappers


class Counting(gymnasium.Wrapper):
    pass


class Tame(wrappers.NormalizeObservation):
    def observation(self, observation):
        return super().observation(observation).clip(-5, 5)


class Whiten(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.mean, self.var = 0.0, 1.0

    def observation(self, observation):
        self.mean += 0.01 * (observation[0] - self.mean)
        return observation - self.mean


def as_in_cleanrl():
    env = wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(Meter()))
    env = wrappers.TransformObservation(env, lambda x: np.clip(x, -10, 10), env.observation_space)
    env = wrappers.TransformReward(wrappers.NormalizeReward(env), lambda x: np.clip(x, -10, 10))
    return Counting(wrappers.FrameStackObservation(env, 2))


def clipped():
    return wrappers.ClipReward(Meter(), -1, 1)


def scaled(env):
    return wrappers.TransformReward(env, lambda reward: reward / 50)


def check_normalizers_pass_values_through():
    env = made(as_in_cleanrl)
    assert episode(env)[:2] == episode(Meter())[:2]
    adaptation = Adaptation.of(env)
    assert adaptation.observation_normalizer == "NormalizeObservation"
    assert adaptation.reward_normalizer == "NormalizeReward"
    assert episode(made(lambda: Tame(Meter()))) == episode(Meter())
    assert "start a new run" in refusal(made, as_in_cleanrl, rondo_conversions="1")
    old = made(lambda: wrappers.NormalizeReward(Meter()), False, rondo_conversions="1")
    assert episode(old) == episode(Meter())


def check_frozen_statistics_stay():
    def frozen():
        env = wrappers.NormalizeObservation(Meter())
        env.obs_rms.mean[:], env.update_running_mean = 1000, False
        return env

    env = made(frozen)
    assert set(episode(env)[0]) == {0, 50} and not Adaptation.of(env).observation_normalizer


def check_what_depends_on_running_statistics_is_refused():
    def squashed():
        env = wrappers.NormalizeObservation(Meter())
        return wrappers.TransformObservation(env, np.tanh, None)

    assert "TransformObservation changes observations" in refusal(episode, made(squashed))
    env = made(lambda: scaled(wrappers.NormalizeReward(Meter())))
    assert "TransformReward changes rewards after NormalizeReward" in refusal(episode, env)
    made(lambda: Whiten(Meter()))
    assert "Whiten keeps running" in refusal(describe, "gym:__main__:subject", {}, False)


def check_running_statistics_inside_an_adapter_are_refused():
    class Adapter(Meter):
        def __init__(self, inner):
            self.games = [inner]

        def reset(self, **options):
            return self.games[0].reset(**options)

        def step(self, action):
            return self.games[0].step(action)

    for wrap in (wrappers.NormalizeObservation, wrappers.NormalizeReward):
        made(lambda wrap=wrap: Adapter(wrappers.TimeLimit(wrap(Meter()), 9)))
        said = refusal(describe, "gym:__main__:subject", {}, False)
        assert f"{wrap.__name__} keeps running" in said


def check_a_module_loaded_by_path_is_recorded():
    def recorded(file, source):
        def loading():
            spec = importlib.util.spec_from_file_location("rules", file)
            spec.loader.exec_module(importlib.util.module_from_spec(spec))
            return Meter()

        file.write_text(source)
        sys.modules["__main__"].subject = loading
        modules = describe("gym:__main__:subject", {}, False)["provenance"]["modules"]
        return modules["rules (loaded by path)"]

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rules.py")
        assert recorded(file, "PAY = 1") == recorded(file, "PAY = 1") != recorded(file, "PAY = 22")


def check_returns_under_reward_wrappers():
    true = episode(Meter())[1]
    cases = [(clipped, [1] * 4)]
    cases += [(lambda: scaled(wrappers.RecordEpisodeStatistics(Meter())), [r / 50 for r in true])]
    for function, trained in cases:
        _, rewards, info = episode(made(function))
        assert rewards == trained and info["unwrapped_return"] == sum(true)
        assert episode(made(function, training=False))[1] == true
    env = made(lambda: scaled(Meter()), training=False)
    assert episode(env)[1] == [r / 50 for r in true]
    assert "rewards of TransformReward" in Adaptation.of(env).notes[0]


def check_the_unwrapped_return_is_saved():
    class Saving(Meter):
        rondo_state_bytes = 1

        def rondo_save(self):
            return bytes([self.steps])

        def rondo_load(self, state):
            (self.steps,) = state

    env, copy = (made(lambda: wrappers.ClipReward(Saving(), -1, 1)) for _ in range(2))
    env.reset(seed=0)
    for _ in range(3):
        env.step(2)
    hooks.load(copy, hooks.save(env))
    assert copy.step(2)[4]["unwrapped_return"] == 200


def check_clip_action_keeps_the_bounds_under_it():
    def buried():
        env = Counting(wrappers.ClipAction(showing(Discrete(1), 0, Box(-2, 3, (1,)))))
        env.action_space = env.env.action_space
        return wrappers.TimeLimit(env, 5)

    assert spaces.Actions(made(buried).action_space).describe() == {"low": [-2], "high": [3]}


# Masks


def mask_of(space, observation, actions=None, wrap=Counting, **settings):
    env = made(lambda **_: wrap(showing(space, observation, actions or Discrete(3))), **settings)
    masks = [hooks.mask(None, info, 3) for info in (env.reset()[1], env.step(0)[4])]
    assert np.array_equal(*masks)
    return None if masks[0] is None else masks[0].tolist()


def check_masks_in_observations():
    flags, expected = np.int8([1, 0, 1]), [True, False, True]
    for key in ("action_mask", "actionMasks", "legal_actions", "avail_actions", "mask"):
        assert mask_of(Dict({key: MultiBinary(3)}), {key: flags}) == expected, key
    space, observation = Dict(action_mask=MultiBinary(3)), {"action_mask": flags}
    assert mask_of(Tuple([Dict(a=space)]), ({"a": observation},)) == expected
    stack = functools.partial(wrappers.FrameStackObservation, stack_size=2)
    for wrap in (wrappers.FlattenObservation, stack):
        assert mask_of(space, observation, wrap=wrap) == expected
    for leaf, value, allowed in [
        (Box(0, 1, (3,), bool), flags > 0, expected),
        (Box(0, 1, (3,)), np.float32(flags), expected),
        (Box(-np.inf, 0, (3,)), np.float32([0, -np.inf, 0]), expected),
        (Box(-np.inf, 0, (3,)), np.zeros(3), [True] * 3),
    ]:
        assert mask_of(Dict(action_mask=leaf), {"action_mask": value}) == allowed
    parts = Dict(action_mask=Tuple([MultiBinary(2), MultiBinary(1)]))
    assert mask_of(parts, {"action_mask": ([1, 0], [1])}, MultiDiscrete([2, 1])) == expected
    assert "3 entries, for 4 choices" in refusal(mask_of, space, observation, Discrete(4))
    assert mask_of(Dict(mask=MultiBinary(4)), {"mask": np.ones(4)}) is None
    assert mask_of(space, observation, rondo_conversions="1") is None


def check_a_mask_of_infinities_leaves_the_observation_finite():
    space = Tuple([Dict(action_mask=Box(-np.inf, 0, (2,)))])
    given = ({"action_mask": np.float32([-np.inf, 0])},)
    env = made(lambda: wrappers.FlattenObservation(showing(space, given)))
    for observation, *_, info in (env.reset(), env.step(1)):
        assert observation.tolist() == [-1, 0] and info["action_mask"].tolist() == [False, True]
    assert given[0]["action_mask"][0] == -np.inf


# Observations and results


def written(space, observation, **settings):
    (field,) = spaces.fields_of(made(lambda **_: showing(space, None), **settings))
    frame = np.zeros(field.shape, field.dtype)
    field.write(frame, observation)
    assert field.dtype == np.float32 or not field.is_plain()
    return frame


def check_values_that_a_dtype_would_corrupt():
    byte = Box(0, 255, (2,), np.uint8)
    assert written(byte, np.array([3.0, 255.0])).tolist() == [3, 255]
    for space, value in [
        (byte, [0.1, 0.9]),
        (byte, [1, 256]),
        (byte, np.int8([-1, 0])),
        (byte, [np.nan, 0]),
        (Dict(a=Tuple([byte])), {"a": ([0.5, 9],)}),
        (MultiBinary(2), [0.5, 1]),
        (Discrete(4), 2.5),
    ]:
        assert "declare a Box of float32" in refusal(written, space, value), value
    assert "must be numbers, not None" in refusal(written, Box(0, 1, (1,)), None)
    assert "lacks ['a']" in refusal(written, Dict(a=byte), {})
    assert written(byte, [7.5, 200], rondo_conversions="1").tolist() == [7, 200]


def check_stacked_frames_are_one_image():
    random = np.random.default_rng(0)
    for height, width, channels, depth in [(40, 30, 3, 4), (9, 9, 1, 4), (7, 7, 3, 8)]:
        frames = list(random.integers(256, size=(depth, height, width, channels), dtype=np.uint8))
        expected, last = np.concatenate(frames, axis=2), np.stack(frames)
        for stack in (last, last.transpose(0, 3, 1, 2)):
            space = Dict(camera=Box(0, 255, stack.shape, np.uint8))
            assert np.array_equal(written(space, {"camera": stack}), expected), stack.shape
            assert np.array_equal(written(space, {"camera": stack}, rondo_conversions="1"), stack)
    grey = random.integers(256, size=(8, 30, 40), dtype=np.uint8)
    assert np.array_equal(written(Box(0, 255, grey.shape, np.uint8), grey), np.dstack(grey))


def check_odd_results():
    odd = [0, np.float32([2]), np.array([True]), 0, None]
    assert results.of_step(odd) == (0, 2.0, True, False, {})
    assert results.of_reset((0, None)) == (0, {})
    for result, words in [
        (None, "step must return"),
        ((0, None, False, False, {}), "reward must be one number, not None"),
        ((0, np.ones(2), False, False, {}), "reward must be one number, not an array"),
        ((0, 1, "False", False, {}), "terminated must be"),
        ((0, 1, False, [True, False], {}), "truncated must be"),
        ((0, 1, False, False, 7), "info must be a dict"),
    ]:
        env = Meter()
        env.step = lambda action, result=result: result
        assert words in refusal(episode, made(functools.partial(wrappers.TimeLimit, env, 9)))


def named(text, name="gym:CartPole-v1"):
    return makers.make_checked(name, {"wrappers": text}, True)


def check_named_wrappers():
    env = named(
        "TimeAwareObservation, gymnasium.wrappers.FrameStackObservation(3, padding_type='zero')"
    )
    by_hand = wrappers.TimeAwareObservation(gymnasium.make("CartPole-v1"))
    by_hand = wrappers.FrameStackObservation(by_hand, 3, padding_type="zero")
    assert np.array_equal(env.reset(seed=1)[0], by_hand.reset(seed=1)[0])
    assert np.array_equal(env.step(1)[0], by_hand.step(1)[0])
    assert named("").observation_space.shape == (4,)
    for text, words in [
        ("FlatenObservation", "did you mean FlattenObservation?"),
        ("nowhere.Wrapper", "there is no module nowhere"),
        ("builtins.repr", "makes a str"),
        ("FrameStackObservation(len('ab'))", "must be literals"),
        ("__import__('os').getcwd", "must be names"),
        ("TimeLimit(**{'max_episode_steps': 1})", "must be names"),
        ("TimeLimit(max_episode_steps=1, max_episode_steps=2)", "must be names"),
        ("a:B", "must be names"),
    ]:
        assert words in refusal(named, text), text


def check_hooks_are_not_used_under_a_named_wrapper_with_state():
    assert hooks.state_bytes(named("FlattenObservation, TimeLimit(5)", "gym:samples:Copied"))
    assert not hooks.state_bytes(named("DelayObservation(2), TimeLimit(5)", "gym:samples:Copied"))


class MaskedMeter(Meter):
    rondo_figures = ("steps",)

    def action_masks(self):
        return np.array([True, self.side])

    def step(self, action):
        return *super().step(action)[:4], {"steps": self.steps}


def check_vectors_of_one_play_as_the_single_environment():
    for mode in gymnasium.vector.AutoresetMode:
        vector = functools.partial(gymnasium.vector.SyncVectorEnv, autoreset_mode=mode)
        env, single = made(functools.partial(vector, [MaskedMeter])), MaskedMeter()
        for _ in range(2):
            found, expected = episode(env), episode(single)
            assert found[:2] == expected[:2] and found[2]["steps"] == 4, mode
        for seed in range(4):
            assert env.reset(seed=seed)[0] == single.reset(seed=seed)[0]
            assert np.array_equal(hooks.find(env, "action_masks")(), single.action_masks())
        assert hooks.find(env, "rondo_figures") == ("steps",)
    assert "with num_envs=1" in refusal(made, lambda num_envs: vector([Meter, Meter]))
    made(functools.partial(vector, [Meter, Meter]))
    wrapped = {"wrappers": "FlattenObservation"}
    assert "a vector of 2" in refusal(describe, "gym:__main__:subject", wrapped, False)
    assert made(lambda num_envs=5: Meter() if num_envs == 5 else None).unwrapped.action_space.n == 2
    native = describe("gym:gymnasium:make_vec", {"id": "CartPole-v1"}, False)
    assert not native["doubt"] and native["fields"][0]["shape"] == (4,)
    assert native["seeding"] == "unseeded"
    synchronous = {"id": "CartPole-v1", "vectorization_mode": "sync"}
    assert describe("gym:gymnasium:make_vec", synchronous, False)["seeding"] == "listed"


# For the runs of test_adaptations.c


def geared(**options):
    assert dict(options) == {"topGear": 3}
    return Meter()


def stacked_meter():
    return wrappers.FrameStackObservation(Meter(), 2)


def stacked():
    frame = np.full((6, 6, 3), 8, np.uint8)
    return wrappers.FrameStackObservation(showing(Box(0, 255, frame.shape, np.uint8), frame), 2)


if __name__ == "__main__":
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            check()
            print(name)
