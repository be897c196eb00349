"""Checks of the Atari and DeepMind Control makers; test_emulators.c runs each by its name."""

import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np

SOURCE = Path(__file__).resolve().parents[2] / "tools/python"
sys.path.insert(0, str(SOURCE))
sys.dont_write_bytecode = True


def atari(name, training=True, **settings):
    from rondo_bridge.atari import make

    return make(name, training, **settings)


def dmc(name, **settings):
    from rondo_bridge.dmc import make

    return make(name, True, **settings)


def random_actions(env, count, seed=0):
    env.action_space.seed(seed)
    return [env.action_space.sample() for _ in range(count)]


def trace(env, actions):
    seen = []
    for number, action in enumerate(actions):
        frame, *rest = env.step(action)
        seen.append((frame.tobytes(), *rest))
        if rest[1] or rest[2]:
            seen.append(env.reset(seed=number)[0].tobytes())
    return seen


def assert_copies_agree(first, second, steps):
    """The second has another past, which neither a load nor a seed may let through."""
    first.reset(seed=1)
    second.reset(seed=2)
    for turn in range(3):
        trace(first, random_actions(first, steps, turn))
        trace(second, random_actions(first, 3, 7))
        state = first.rondo_save()
        assert len(state) == first.rondo_state_bytes
        second.rondo_load(state)
        actions = random_actions(first, steps, 9)
        assert trace(first, actions) == trace(second, actions)
        assert first.rondo_save() == second.rondo_save()
    trace(second, actions[:3])
    assert (first.reset(seed=5)[0] == second.reset(seed=5)[0]).all()
    same = trace(first, actions)
    assert same == trace(second, actions)
    second.reset(seed=6)
    assert same != trace(second, actions)


def assert_refused(attempt, words):
    from rondo_bridge import Refusal

    try:
        attempt()
    except Refusal as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"not refused: {words}")


def play_game(env, seed):
    """Returns the rewards, the number of episodes and the score."""
    env.reset(seed=seed)
    env.action_space.seed(seed)
    rewards, episodes = [], 0
    while True:
        _, reward, terminated, truncated, info = env.step(env.action_space.sample())
        rewards.append(reward)
        episodes += terminated or truncated
        if "score" in info:
            return rewards, episodes, info["score"]
        if terminated:
            env.reset(seed=len(rewards))


def atari_frames_match_gymnasium():
    for game in ("Tetris", "SpaceInvaders"):
        ours = atari(game, False, sticky=0, noops=1)
        raw = gymnasium.make(f"ALE/{game}-v5", frameskip=1, repeat_action_probability=0)
        theirs = gymnasium.wrappers.AtariPreprocessing(raw, noop_max=1, grayscale_newaxis=True)
        assert ours.action_space == theirs.action_space
        ours.reset(seed=0)
        theirs.reset(seed=0)
        for action in random_actions(ours, 200):
            frame, *outcome, _ = ours.step(action)
            wanted, *wanted_outcome, _ = theirs.step(action)
            assert outcome == wanted_outcome
            if outcome[1]:
                break  # Gymnasium shows a stale picture at an ending
            # OpenCV sums inexact weights, so a value half way between two greys may go either way.
            errors = np.abs(frame.astype(int) - wanted)
            assert errors.max() <= 1 and errors.mean() < 0.02, (errors.max(), errors.mean())


def atari_pictures_are_exact_means_at_any_size():
    from rondo_bridge.atari import AreaResize

    for height, size in ((210, 84), (210, 64), (210, 11), (250, 160), (214, 8)):
        screen = np.random.default_rng(size).integers(256, size=(height, 160), dtype=np.uint8)
        rows = screen.repeat(size, 0).reshape(size, height, 160).sum(1)
        sums = rows.repeat(size, 1).reshape(size, size, 160).sum(2)
        assert (AreaResize(height, 160, size)(screen)[..., 0] == np.rint(sums / height / 160)).all()


def atari_plays_at_60_frames_a_second():
    assert [atari("Pong", repeat=n).metadata["render_fps"] for n in (1, 4)] == [60, 15]


def atari_state_is_exact():
    for game, settings in (("Tetris", {}), ("Breakout", {"life_loss": True, "fire": True})):
        assert_copies_agree(atari(game, **settings), atari(game, **settings), 50)


def atari_state_is_exact_between_lives():
    first, second = (atari("Breakout", life_loss=True, fire=True) for _ in range(2))
    first.reset(seed=0)
    while not first.step(0)[2]:
        pass
    second.rondo_load(first.rondo_save())
    assert (first.reset(seed=1)[0] == second.reset(seed=1)[0]).all()
    assert first.ale.lives() == second.ale.lives() == 4


def atari_scores_are_whole_and_raw():
    settings = {"sticky": 0, "life_loss": True}
    clipped, lives, score = play_game(atari("SpaceInvaders", **settings), 3)
    raw, games, same_score = play_game(atari("SpaceInvaders", False, **settings), 3)
    assert (lives, games) == (3, 1)
    assert score == same_score == sum(raw) > sum(clipped) > 0
    assert clipped == list(np.sign(raw))


def atari_fires_for_an_idle_player():
    def idle(fire):
        env = atari("Breakout", False, fire=fire, sticky=0, max_frames=2000)
        env.reset(seed=0)
        while not any((outcome := env.step(0))[2:4]):
            pass
        assert "score" in outcome[4]
        return outcome[2:4], env.ale.lives()

    assert idle(fire=True) == ((True, False), 0)
    assert idle(fire=False) == ((False, True), 5)


def atari_actions_stick_as_often_as_asked():
    env = atari("Tetris", repeat=1, sticky=0.25)
    env.reset(seed=0)
    stuck = 0
    for _ in range(1000):
        held = env.held
        env.step(1 if held == env.actions[0] else 0)
        stuck += env.held == held
    assert 200 < stuck < 300, stuck
    assert env.render().shape == (210, 160, 3)


def atari_refuses_mistakes():
    assert_refused(lambda: atari("Brekout"), "did you mean Breakout?")
    assert_refused(lambda: atari("Tetris", stiky=0), "unknown setting env.stiky")
    assert_refused(lambda: atari("Tetris", sticky=2), "env.sticky must be from 0 to 1")
    assert_refused(lambda: atari("Tetris", fire="maybe"), "env.fire must be true or false")
    env = atari("tetris")
    assert_refused(lambda: env.rondo_load(b"short"), "not 5")
    assert_refused(lambda: env.rondo_load(b"\xff" * env.rondo_state_bytes), "damaged")


def dmc_matches_the_suite():
    ours = dmc("cartpole_swingup", repeat=3)
    from dm_control import suite

    ours.reset(seed=4)
    theirs = suite.load("cartpole", "swingup", task_kwargs={"random": ours.episode_seed})
    moment = theirs.reset()
    for action in random_actions(ours, 334):
        state, reward, terminated, truncated, _ = ours.step(action)
        wanted = 0.0
        for _ in range(3):
            if not moment.last():
                moment = theirs.step(action)
                wanted += moment.reward
        assert (reward, terminated, truncated) == (wanted, False, moment.last())
        assert (state == np.concatenate(list(moment.observation.values())).astype("f")).all()
    assert truncated


def dmc_pictures_match_the_suite():
    for plain in (False, True):
        env = dmc("reacher_easy", from_pixels=True, plain=plain, size=32, repeat=5)
        flags = {"shadow": False, "reflection": False} if plain else {}
        ours, theirs = [], []
        for seed in range(2):  # each has its own target
            env.reset(seed=seed)
            ours += [env.step(np.ones(2, "f"))[0], env.render()]
            theirs += [env.physics.render(n, n, 0, render_flag_overrides=flags) for n in (32, 240)]
        assert all(map(np.array_equal, ours, theirs)) and not np.array_equal(ours[0], ours[2])


def dmc_state_is_exact():
    for task in ("reacher_easy", "walker_walk"):  # a target in the model; contacts
        assert_copies_agree(dmc(task, repeat=8), dmc(task, repeat=8), 25)
    settings = {"from_pixels": True, "plain": True, "repeat": 8}
    first, second = (dmc("cartpole_balance", **settings) for _ in range(2))
    assert_copies_agree(first, second, 6)
    assert first.reset(seed=0)[0].shape == (84, 84, 3) and first.render().std() > 10


def dmc_refuses_mistakes():
    assert_refused(lambda: dmc("cartpole-balance"), "did you mean cartpole_balance?")
    assert_refused(lambda: dmc("cartpole_balance", repeat=0), "env.repeat must be from 1")
    assert_refused(lambda: dmc("cartpole_balance", camera=9), "env.camera must be below 2")


def ale_is_seeded_alike_without_loading_its_rom():
    import ale_py  # noqa: F401
    from rondo_bridge import ale_seeding

    for name, settings in ("Breakout", {}), ("Freeway", {"mode": 3, "difficulty": 1}):
        usual, quick = (gymnasium.make(f"ALE/{name}-v5", **settings) for _ in range(2))
        ale_seeding.speed_up(quick.unwrapped)
        assert "load_game" in vars(quick.unwrapped)
        actions = random_actions(usual, 100)
        for seed in (5, 2**31 - 1):
            assert np.array_equal(usual.reset(seed=seed)[0], quick.reset(seed=seed)[0])
            assert trace(usual, actions) == trace(quick, actions)


def dmc_bounds_motors_that_have_no_limit():
    env = dmc("lqr_lqr_2_1")
    env.reset(seed=0)
    assert env.action_space == gymnasium.spaces.Box(-10, 10, (1,))
    assert min(env.step(action)[1] for action in random_actions(env, 200)) > -100


def dmc_without_opengl_says_what_to_install():
    program = """from rondo_bridge.dmc import make
print(make("quadruped_escape", True).observation_space.shape)
make("cartpole_balance", True, from_pixels=True)"""
    variables = {**os.environ, "MUJOCO_GL": "disable", "PYTHONPATH": str(SOURCE)}
    command = [sys.executable, "-B", "-c", program]
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert result.stdout == "(101,)\n" and "apt-get install libegl1" in result.stderr, result


def mujoco_state_is_exact_or_not_used():
    from gymnasium.envs.mujoco.hopper_v5 import HopperEnv
    from rondo_bridge import Refusal, mujoco_state
    from rondo_bridge.describe import describe
    from rondo_bridge.makers import make_checked

    def outcomes(env, actions):
        steps = [env.step(action) for action in actions]
        return [(step[0].tobytes(), *step[1:4]) for step in steps]

    names = [
        name for name in gymnasium.registry if "mujoco" in str(gymnasium.spec(name).entry_point)
    ]
    names = [name for name in names if name.endswith("-v5")]
    assert {"Ant-v5", "Humanoid-v5"} < set(names)
    for name in names:
        env, copy = (make_checked(f"gym:{name}", {"max_episode_steps": "40"}, True) for _ in "ab")
        assert mujoco_state.can_copy(env), name
        actions = random_actions(env, 40)
        env.reset(seed=3)
        outcomes(env, actions[:25])
        state = mujoco_state.save(env)
        mujoco_state.load(copy, state)
        expected = outcomes(env, actions[25:])
        assert outcomes(copy, actions[25:]) == expected and expected[-1][3], name

    for damaged in (state[:-1], state + state, state[:-8] + np.float64("nan").tobytes()):
        try:
            mujoco_state.load(copy, damaged)
        except Refusal:
            continue
        raise AssertionError("a damaged state was loaded")

    patched = gymnasium.make("Hopper-v5")
    patched.unwrapped.control_cost = lambda action: 0
    stacked = gymnasium.wrappers.FrameStackObservation(gymnasium.make("Hopper-v5"), 2)
    for env in (patched, stacked, type("Mine", (HopperEnv,), {})()):
        assert not mujoco_state.can_copy(env)
    assert not describe("gym:Hopper-v5", {"rondo_conversions": "1"}, False)["state_bytes"]

    assert describe("gym:Ant-v5", {}, False)["state_bytes"]
    mujoco_state.positions_of = lambda task: [task.data.xipos, task.data.xipos]
    found = describe("gym:Ant-v5", {}, False)  # the start-up check notices what a state lacks
    assert not found["state_bytes"] and not found["doubt"]


def mujoco_draws_each_of_several_with_no_display():
    from rondo_bridge import hooks

    os.environ.pop("MUJOCO_GL", None)
    os.environ["DISPLAY"] = ":4321"  # left over from a session that has ended
    envs = [gymnasium.make("InvertedPendulum-v5", width=32, height=32) for _ in range(2)]
    for env in envs:
        env.reset(seed=1)
    alone = hooks.render(envs[0])
    assert alone.std() > 10
    envs[1].unwrapped.set_state(np.array([0.5, 1.0]), np.zeros(2))
    assert not np.array_equal(hooks.render(envs[1]), alone)
    envs[1].close()  # which leaves no context current
    assert np.array_equal(hooks.render(envs[0]), alone)


def pictures_of_any_number_type_become_bytes():
    from rondo_bridge import hooks

    env = gymnasium.Env()
    env.render_mode = "rgb_array"
    for colour, expected in [
        ([0, 0.2, 1], [0, 51, 255]),
        ([-3, 51.0, 300], [0, 51, 255]),
        ([0, 1, 1], [0, 1, 1]),
        ([False, True, True], [0, 255, 255]),
    ]:
        env.render = lambda colour=colour: np.tile(colour, (4, 4, 1))
        assert hooks.picture(env, 2, 2).tolist() == [[expected] * 2] * 2, colour


if __name__ == "__main__":
    globals()[sys.argv[1]]()
