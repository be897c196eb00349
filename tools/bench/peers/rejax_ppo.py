"""Several seeds of PPO on CartPole by rejax, as one compiled vmap: rejax_ppo.py JSON

The JSON has Rondo's settings by their names, and `seeds`. With several devices
(JAX_NUM_CPU_DEVICES), each runs the vmap of its share. Steps and updates are summed over the seeds.
"""

import json
import sys
import time
from typing import Any

import jax
from rejax import PPO

Job = dict[str, Any]


def make_algorithm(job: Job) -> Any:
    envs = job["run.shards"] * job["run.envs"]
    algorithm = PPO.create(
        env="CartPole-v1",
        agent_kwargs={
            "hidden_layer_sizes": [int(width) for width in job["net.hidden"].split(",")],
            "activation": job["net.activation"],
        },
        num_envs=envs,
        num_steps=job["run.rollout"],
        num_minibatches=envs * job["run.rollout"] // job["algo.batch"],
        num_epochs=job["algo.epochs"],
        learning_rate=job["algo.lr"],
        gamma=job["algo.gamma"],
        gae_lambda=job["algo.lambda"],
        clip_eps=job["algo.clip"],
        max_grad_norm=job["algo.clip_norm"],
        ent_coef=job["algo.entropy"],
        total_timesteps=job["run.steps"],
        eval_freq=job["run.steps"],
        skip_initial_evaluation=True,
    )
    return algorithm.replace(eval_callback=lambda *_: ())


def main() -> None:
    job = json.loads(sys.argv[1])
    algorithm = make_algorithm(job)
    keys = jax.random.split(jax.random.PRNGKey(job["run.seed"]), job["seeds"])

    # The weights are returned so that the compiler cannot drop the updates.
    def train(key: Any) -> Any:
        state, _ = algorithm.train(key)
        return state.global_step, state.actor_ts.step, state.actor_ts.params, state.critic_ts.params

    if jax.device_count() > 1:
        program, keys = jax.pmap(jax.vmap(train)), keys.reshape(jax.device_count(), -1, 2)
    else:
        program = jax.jit(jax.vmap(train))
    start = time.perf_counter()
    compiled = program.lower(keys).compile()
    ready = time.perf_counter()
    steps, updates, *_ = jax.block_until_ready(compiled(keys))
    seconds = time.perf_counter() - ready
    counts = {"steps": int(steps.sum()), "updates": int(updates.sum())}
    print(json.dumps({"seconds": seconds, **counts, "compile_seconds": ready - start}))


if __name__ == "__main__":
    main()
