"""PPO by Sample Factory, on Gymnasium's CartPole for whole arrays: factory_ppo.py JSON

The JSON has Rondo's settings by their names, `threads` and `mode` (serial or async). The clock
starts when the first round has been learned.
"""

import functools
import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy
import torch
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from sample_factory.algo.utils.misc import LEARNER_ENV_STEPS
from sample_factory.cfg.arguments import parse_full_cfg, parse_sf_args
from sample_factory.envs.env_utils import register_env
from sample_factory.train import make_runner


class CartPoles(gymnasium.Env):
    is_multiagent = True

    def __init__(self, count: int, *_: Any, **__: Any) -> None:
        self.poles, self.num_agents = CartPoleVectorEnv(count), count
        self.observation_space = self.poles.single_observation_space
        self.action_space = self.poles.single_action_space

    def reset(self, seed: int | None = None, **_: Any) -> tuple[Any, ...]:
        return self.poles.reset(seed=seed)[0].astype(numpy.float32), {}

    def step(self, actions: Any) -> tuple[Any, ...]:
        seen, *rest = self.poles.step(numpy.asarray(actions))
        return seen.astype(numpy.float32), *rest


def settings(job: dict[str, Any], round_steps: int, groups: int) -> Any:
    options = {
        "env": "cartpoles",
        "seed": job["run.seed"],
        "device": "cpu" if job["run.device"] == "cpu" else "gpu",
        "serial_mode": job["mode"] == "serial",
        "async_rl": job["mode"] == "async",
        "batched_sampling": True,
        "num_workers": 1,
        "num_envs_per_worker": groups,
        "worker_num_splits": groups,
        "rollout": job["run.rollout"],
        "batch_size": job["algo.batch"],
        "num_batches_per_epoch": round_steps // job["algo.batch"],
        "num_epochs": job["algo.epochs"],
        "learning_rate": job["algo.lr"],
        "gamma": job["algo.gamma"],
        "gae_lambda": job["algo.lambda"],
        "ppo_clip_ratio": job["algo.clip"],
        "max_grad_norm": job["algo.clip_norm"],
        "encoder_mlp_layers": job["net.hidden"],
        "nonlinearity": job["net.activation"],
        "actor_critic_share_weights": False,
        "use_rnn": False,
        "normalize_input": False,
        "normalize_returns": False,
        "decorrelate_envs_on_one_worker": False,
        "train_for_env_steps": job["run.steps"],  # it stops a round past these
    }
    words = [f"--{option}={value}" for option, value in options.items()]
    return parse_full_cfg(parse_sf_args(words)[0], words)


def main() -> None:
    job = json.loads(sys.argv[1])
    torch.set_num_threads(job["threads"])
    count, groups = job["run.shards"] * job["run.envs"], 1 if job["mode"] == "serial" else 2
    register_env("cartpoles", functools.partial(CartPoles, count // groups))
    round_steps = count * job["run.rollout"]
    _, runner = make_runner(settings(job, round_steps, groups))
    reached: dict[int, float] = {}
    runner.policy_msg_handlers[LEARNER_ENV_STEPS].append(
        lambda _, message, __: reached.setdefault(message[LEARNER_ENV_STEPS], time.perf_counter())
    )
    if runner.init() != 0 or runner.run() != 0:
        sys.exit("Sample Factory's run failed")

    steps = job["run.steps"]
    seconds = reached[round_steps + steps] - reached[round_steps]
    # The learner's counters are in the name of its last checkpoint.
    _, all_updates, all_steps = max(Path().rglob("checkpoint_*.pth")).stem.split("_")
    updates = steps * int(all_updates) // int(all_steps)
    score = statistics.fmean(runner.policy_avg_stats["reward"][0])
    print(json.dumps({"seconds": seconds, "steps": steps, "updates": updates, "score": score}))


if __name__ == "__main__":
    main()
