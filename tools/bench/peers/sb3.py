"""PPO, DQN or SAC by Stable-Baselines3, or recurrent PPO by sb3-contrib: sb3.py JSON

The JSON has Rondo's settings by their names, `threads` and `vector`. With `goal`, training stops at
the first greedy evaluation that reaches that return.
"""

import importlib
import json
import sys
import time
from typing import Any

import numpy
import torch
from gymnasium.envs.classic_control.cartpole import CartPoleEnv, CartPoleVectorEnv
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

Job = dict[str, Any]
ENV_IDS = {
    "cartpole": "CartPole-v1",
    "pendulum": "Pendulum-v1",
    "gym:HalfCheetah-v5": "HalfCheetah-v5",
}
ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}


class NumpyCartPoles(DummyVecEnv):
    """Gymnasium's CartPole on whole arrays. It hides final observations, so time limits end it."""

    def __init__(self, count: int, seed: int) -> None:
        super().__init__([CartPoleEnv] * count)  # only for their spaces
        self.poles, self.first_seed = CartPoleVectorEnv(count), seed

    def reset(self) -> Any:
        return self.poles.reset(seed=self.first_seed)[0].astype(numpy.float32)

    def step_wait(self) -> tuple[Any, Any, Any, list[Job]]:
        seen, rewards, terminated, truncated, _ = self.poles.step(self.actions)
        return seen.astype(numpy.float32), rewards, terminated | truncated, [{} for _ in rewards]


class StopAtGoal(BaseCallback):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job, self.score = job, None
        self.envs = make_vec_env(ENV_IDS[job["env.name"]], job["eval.episodes"], seed=10**6)

    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        if steps and steps % self.job["eval.every"] == 0:
            self.score, _ = evaluate_policy(self.model, self.envs, self.job["eval.episodes"])

    def _on_step(self) -> bool:
        return self.score is None or self.score < self.job["goal"]


def schedule(job: Job, key: str) -> Any:
    linear = job.get(f"{key}_schedule") == "linear"
    return lambda remaining: job[key] * (remaining if linear else 1)


def common_arguments(job: Job, **policy: Any) -> Job:
    count, seed = job["run.shards"] * job["run.envs"], job["run.seed"]
    if job.get("vector") == "numpy":
        envs = VecMonitor(NumpyCartPoles(count, seed))
    else:
        envs = make_vec_env(ENV_IDS[job["env.name"]], count, seed)
    norm_obs = job["algo.normalize_observations"] == "true"
    norm_reward = job["algo.normalize_rewards"] == "true"
    if norm_obs or norm_reward:
        envs = VecNormalize(
            envs, norm_obs=norm_obs, norm_reward=norm_reward, gamma=job["algo.gamma"]
        )
    policy["net_arch"] = [int(width) for width in job["net.hidden"].split(",")]
    return {
        "policy": "MlpPolicy",
        "env": envs,
        "policy_kwargs": policy,
        "device": job["run.device"],
        "seed": seed,
        "learning_rate": schedule(job, "algo.lr"),
        "gamma": job["algo.gamma"],
        "batch_size": job["algo.batch"],
    }


def make_model(job: Job) -> Any:
    activation = ACTIVATIONS[job["net.activation"]]
    common = common_arguments(job, activation_fn=activation, optimizer_kwargs={"fused": True})
    make: Any = {"ppo": make_ppo, "dqn": make_dqn, "sac": make_sac}[job["algo.name"]]
    return make(job, common)


def make_ppo(job: Job, common: Job, algorithm: Any = PPO) -> Any:
    if "net.recurrent" in job:
        algorithm = importlib.import_module("sb3_contrib").RecurrentPPO  # only its row installs it
        common["policy"] = "MlpLstmPolicy"
        common["policy_kwargs"] |= {
            "lstm_hidden_size": int(job["net.recurrent"].removeprefix("lstm ")),
            "shared_lstm": True,
            "enable_critic_lstm": False,
        }
    return algorithm(
        **common,
        n_steps=job["run.rollout"],
        n_epochs=job["algo.epochs"],
        gae_lambda=job["algo.lambda"],
        clip_range=schedule(job, "algo.clip"),
        max_grad_norm=job["algo.clip_norm"],
    )


def replay(job: Job) -> Job:
    return {
        "buffer_size": job["replay.capacity"],
        "learning_starts": job["replay.start"],
        "train_freq": job["run.rollout"],
        "gradient_steps": job["algo.updates"],
    }


def make_dqn(job: Job, common: Job) -> Any:
    round_steps = common["env"].num_envs * job["run.rollout"]
    return DQN(
        **common,
        **replay(job),
        max_grad_norm=job["algo.clip_norm"],
        target_update_interval=job["algo.target_every"] * round_steps // job["algo.updates"],
        exploration_fraction=job["algo.epsilon_steps"] / job["run.steps"],
        exploration_final_eps=job["algo.epsilon_end"],
    )


def make_sac(job: Job, common: Job, algorithm: Any = SAC) -> Any:
    return algorithm(
        **common, **replay(job), tau=job["algo.tau"], ent_coef=f"auto_{job['algo.temperature']}"
    )


def main() -> None:
    job = json.loads(sys.argv[1])
    torch.set_num_threads(job["threads"])
    torch.distributions.Distribution.set_default_validate_args(False)
    model = make_model(job)
    stop = StopAtGoal(job) if "goal" in job else None

    start = time.perf_counter()
    model.learn(job["run.steps"], stop)
    seconds = time.perf_counter() - start

    adam = (model.critic if job["algo.name"] == "sac" else model.policy).optimizer
    updates = int(next(iter(adam.state.values()))["step"])
    returns = [stop.score] if stop else [episode["r"] for episode in model.ep_info_buffer]
    score = float(numpy.mean(returns)) if returns else None
    steps = model.num_timesteps
    print(json.dumps({"seconds": seconds, "steps": steps, "updates": updates, "score": score}))


if __name__ == "__main__":
    main()
