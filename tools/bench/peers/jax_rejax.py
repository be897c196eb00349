"""PPO, SAC or PQN by rejax, compiled as one program: jax_rejax.py JSON

The JSON has Rondo's settings by their names, and `seeds`. Several seeds are one vmap, and with
several devices (JAX_NUM_CPU_DEVICES) each runs its share. Steps and updates are their sums.
"""

import json
import math
import sys
import time
from typing import Any

import jax
from rejax import PPO, PQN, SAC
from rejax.buffers import ReplayBuffer

Job = dict[str, Any]
ENV_IDS = {"cartpole": "CartPole-v1", "pendulum": "Pendulum-v1"}


def widths(job: Job) -> list[int]:
    return [int(width) for width in job["net.hidden"].split(",")]


def on_policy(job: Job, common: Job) -> Job:
    return common | {
        "num_steps": job["run.rollout"],
        "num_minibatches": common["num_envs"] * job["run.rollout"] // job["algo.batch"],
        "num_epochs": job["algo.epochs"],
        "max_grad_norm": job["algo.clip_norm"] or math.inf,
    }


def make_ppo(job: Job, common: Job) -> Any:
    return PPO.create(
        **on_policy(job, common),
        agent_kwargs={"hidden_layer_sizes": widths(job), "activation": job["net.activation"]},
        gae_lambda=job["algo.lambda"],
        clip_eps=job["algo.clip"],
        ent_coef=job.get("algo.entropy", 0),
    )


def make_pqn(job: Job, common: Job) -> Any:
    """Its network is fixed."""
    assert (widths(job), job["net.activation"], job["net.layer_norm"]) == ([64, 64], "relu", "true")
    return PQN.create(
        **on_policy(job, common),
        td_lambda=job["algo.lambda"],
        eps_end=job["algo.epsilon_end"],
        exploration_fraction=job["algo.epsilon_steps"] / job["run.steps"],
    )


def sample_with_replacement(replay: Any, count: int, key: Any) -> Any:
    """As Rondo does. rejax's own draws a number for each slot of the replay, at each update."""
    chosen = jax.random.randint(key, (count,), 0, replay.num_entries)
    return jax.tree.map(lambda column: column[chosen], replay.data)


def make_sac(job: Job, common: Job) -> Any:
    """It moves the targets once for each step of all environments, and not for each update."""
    ReplayBuffer.sample = sample_with_replacement
    updates = job["algo.updates"] // job["run.rollout"]
    return SAC.create(
        **common,
        hidden_layer_sizes=widths(job),
        agent_kwargs={"activation": job["net.activation"]},
        num_epochs=updates,
        batch_size=job["algo.batch"],
        buffer_size=min(job["replay.capacity"], job["run.steps"]),
        fill_buffer=job["replay.start"],
        polyak=(1 - job["algo.tau"]) ** updates,
    )


def make_algorithm(job: Job) -> Any:
    common = {
        "env": ENV_IDS[job["env.name"]],
        "num_envs": job["run.shards"] * job["run.envs"],
        "learning_rate": job["algo.lr"],
        "gamma": job["algo.gamma"],
        "total_timesteps": job["run.steps"],
        "eval_freq": job["run.steps"],
        "skip_initial_evaluation": True,
    }
    make = {"ppo": make_ppo, "pqn": make_pqn, "sac": make_sac}[job["algo.name"]]
    return make(job, common).replace(eval_callback=lambda *_: ())


def main() -> None:
    job = json.loads(sys.argv[1])
    algorithm = make_algorithm(job)
    keys = jax.random.split(jax.random.PRNGKey(job["run.seed"]), job["seeds"])

    # The weights are returned so that the compiler cannot drop the updates.
    def train(key: Any) -> Any:
        state, _ = algorithm.train(key)
        nets = [state.q_ts] if job["algo.name"] == "pqn" else [state.actor_ts, state.critic_ts]
        return state.global_step, nets[0].step, [net.params for net in nets]

    if job["seeds"] == 1:  # under a vmap, both sides of each condition would run
        program, keys = jax.jit(train), keys[0]
    elif jax.device_count() > 1:
        program, keys = jax.pmap(jax.vmap(train)), keys.reshape(jax.device_count(), -1, 2)
    else:
        program = jax.jit(jax.vmap(train))
    start = time.perf_counter()
    compiled = program.lower(keys).compile()
    ready = time.perf_counter()
    steps, updates, _ = jax.block_until_ready(compiled(keys))
    seconds = time.perf_counter() - ready
    counts = {"steps": int(steps.sum()), "updates": int(updates.sum())}
    print(json.dumps({"seconds": seconds, **counts, "compile_seconds": ready - start}))


if __name__ == "__main__":
    main()
