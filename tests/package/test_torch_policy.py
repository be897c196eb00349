from pathlib import Path

import numpy as np
import pytest
from policy_envs import CASES, SHORT_PPO, TINY, batch_of, run_of, trained
from rondo_rl.policy import Policy

torch = pytest.importorskip("torch")

OLD_RUNS = Path(__file__).parents[1] / "compatibility/releases/0.1.0/runs"
PENDULUM = f"pendulum-ppo {SHORT_PPO} net.hidden=8"
PIXELS = "conv 4x4x3 stride 2 same norm tanh, maxpool 2, conv 3x2 linear, avgpool 2x1"
BUILT_IN = {
    "gru": (PENDULUM, "net.recurrent=gru 6", "net.layer_norm=true"),
    "lstm": (PENDULUM, "net.recurrent=lstm 6"),
    "mingru": (PENDULUM, "net.recurrent=mingru 6"),
    "sequence": (f"{PENDULUM} env.history=5", "net.encoder=conv 4x2 same"),
    "image": (f"{PENDULUM} env.pixels=17 env.frame_stack=2", f"net.encoder={PIXELS}"),
    "dueling": (f"cartpole-dqn {TINY} algo.dueling=true net.hidden=8",),
    "residual": (f"flashsac {TINY} env.name=pendulum",),
}


def compare(policy, observe, masks=None):
    module, state, torch_state = policy.to_torch(), None, None
    for step in range(5):
        observations = batch_of(policy.observation_space, [observe() for _ in range(8)])
        starts = np.arange(8) == step
        actions, state = policy.predict(observations, state, starts, True, masks)
        found = module(observations, torch_state, starts, masks)
        torch_state = found.state
        assert found.action.shape == actions.shape
        np.testing.assert_allclose(found.action.detach(), actions, atol=2e-6, rtol=1e-4)
        for ours, theirs in zip(state or (), torch_state or (), strict=True):
            np.testing.assert_allclose(theirs.detach(), ours, atol=1e-5)
    found.outputs.square().sum().backward()
    for name, parameter in module.named_parameters():
        assert name == "log_std" or parameter.grad.any(), name


@pytest.mark.parametrize("name", CASES)
def test_awkward_spaces(name):
    env, seeds = CASES[name][0](), iter(range(100))
    compare(Policy.load(run_of(name)), lambda: env.reset(seed=next(seeds))[0])


@pytest.mark.parametrize(
    "name", [*BUILT_IN, *sorted(p.parent.name for p in OLD_RUNS.glob("*/best.*"))]
)
def test_every_layer_cell_and_head(name):
    policy = Policy.load(trained(*BUILT_IN[name]) if name in BUILT_IN else OLD_RUNS / name)
    policy.observation_space.seed(0)
    masks = np.ones((8, policy.action_space.n)) if name in ("dqn-uav", "impala-coverage") else None
    compare(policy, policy.observation_space.sample, masks)


def test_it_trains_apart_from_the_policy_and_draws_no_random_numbers():
    policy, observations = Policy.load(OLD_RUNS / "ppo-pendulum"), torch.ones(1, 3)
    before, generator = policy.predict(observations, deterministic=True)[0], torch.get_rng_state()
    module = policy.to_torch()
    assert torch.equal(generator, torch.get_rng_state())
    for _ in range(300):
        module.zero_grad()
        (module(observations).outputs - 0.25).square().sum().backward()
        for parameter in module.layers.parameters():
            parameter.data -= 0.003 * parameter.grad
    assert module(observations).action.item() == pytest.approx(0.5, abs=0.01)
    assert policy.predict(observations, deterministic=True)[0] == before
    assert policy.to_torch()(observations).action.item() == pytest.approx(before.item(), abs=1e-5)
