"""PPO by PufferLib, on its own CartPole in C: puffer_ppo.py JSON

The JSON has Rondo's settings by their names, `threads` and `compile`. A first round is not timed.
"""

import json
import sys
import time
from typing import Any

import torch
from pufferlib import pufferl
from pufferlib.ocean.cartpole.cartpole import Cartpole
from torch import nn


class Policy(nn.Module):
    """Rondo's network: an actor and a critic that share nothing."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(4, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, outputs))
            for outputs in (2, 1)
        )

    def forward(self, seen: torch.Tensor, state: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        return self.actor(seen), self.critic(seen)

    forward_eval = forward


class QuietTrainer(pufferl.PuffeRL):
    def print_dashboard(self, clear: bool = False) -> None:
        pass

    def save_checkpoint(self) -> None:
        pass


def settings(job: dict[str, Any]) -> dict[str, Any]:
    del sys.argv[1:]  # it reads the command line
    return pufferl.load_config("default")["train"] | {
        "device": job["run.device"],
        "seed": job["run.seed"],
        "compile": job["compile"],
        "torch_deterministic": False,
        "total_timesteps": 2 * job["run.steps"],
        "bptt_horizon": job["run.rollout"],
        "minibatch_size": job["algo.batch"],
        "update_epochs": job["algo.epochs"],
        "gamma": job["algo.gamma"],
        "gae_lambda": job["algo.lambda"],
        "clip_coef": job["algo.clip"],
        "max_grad_norm": job["algo.clip_norm"],
        "optimizer": "adam",
        "anneal_lr": False,
    }


def main() -> None:
    job = json.loads(sys.argv[1])
    torch.set_num_threads(job["threads"])
    torch.manual_seed(job["run.seed"])
    envs = Cartpole(job["run.shards"] * job["run.envs"], report_interval=job["run.rollout"])
    policy = Policy(int(job["net.hidden"])).to(job["run.device"])
    trainer = QuietTrainer(settings(job), envs, policy)
    trainer.utilization.stop()
    adam = trainer.optimizer = torch.optim.Adam(policy.parameters(), job["algo.lr"], fused=True)

    def play_round() -> tuple[float, int, int, list[float]]:
        scores = trainer.evaluate()["score"][-1:]
        trainer.train()
        updates = int(next(iter(adam.state.values()))["step"])
        return time.perf_counter(), trainer.global_step, updates, scores

    first = last = play_round()
    while last[1] - first[1] < job["run.steps"]:
        last = play_round()
    seconds, steps, updates = last[0] - first[0], last[1] - first[1], last[2] - first[2]
    score = last[3][0] if last[3] else None
    print(json.dumps({"seconds": seconds, "steps": steps, "updates": updates, "score": score}))


if __name__ == "__main__":
    main()
