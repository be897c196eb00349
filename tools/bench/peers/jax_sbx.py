"""PPO or SAC by SBX: jax_sbx.py JSON

The JSON is as for sb3.py. The model first trains for two rounds, which compiles it and is not
timed. Its replay then waits for `replay.start` steps again.
"""

import json
import sys
import time
from typing import Any

import jax
import sb3
import sbx
import torch

ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jax.nn.tanh}
COMPILED = "/jax/core/compile/backend_compile_duration"


def make_model(job: sb3.Job) -> Any:
    common = sb3.common_arguments(job, activation_fn=ACTIVATIONS[job["net.activation"]])
    if job["algo.name"] == "sac":
        return sb3.make_sac(job, common, sbx.SAC)
    return sb3.make_ppo(job, common, sbx.PPO)


def learn(model: Any, steps: int) -> tuple[float, int]:
    """The seconds, and the updates since the model was made."""
    start = time.perf_counter()
    model.learn(steps)
    actor = jax.block_until_ready(model.policy.actor_state)
    return time.perf_counter() - start, int(actor.step)


def compile_time_limit(model: Any) -> None:
    """At a time limit PPO values one observation alone, and the first rounds reach none."""
    seen, _ = model.policy.prepare_obs(model.observation_space.sample())
    model.vf.apply(model.policy.vf_state.params, seen).flatten()


def main() -> None:
    job = json.loads(sys.argv[1])
    torch.set_num_threads(1)  # it only holds the batches
    model = make_model(job)
    events: list[str] = []
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: events.append(name))

    round_steps = model.n_envs * job["run.rollout"]
    first_seconds, first_updates = learn(model, job.get("replay.start", 0) + 2 * round_steps)
    if job["algo.name"] == "ppo":
        compile_time_limit(model)
    compilations = events.count(COMPILED)
    seconds, updates = learn(model, job["run.steps"])
    if not 0 < compilations == events.count(COMPILED):
        sys.exit("SBX did not do all its compiling in the first rounds")

    updates -= first_updates
    returns = [episode["r"] for episode in model.ep_info_buffer]
    result = {
        "seconds": seconds,
        "steps": model.num_timesteps,
        "updates": updates,
        "score": float(sum(returns) / len(returns)) if returns else None,
        "compile_seconds": first_seconds - seconds * first_updates / updates,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
