"""What Stable-Baselines3 has and Rondo has not: importing it says what to use."""

import sys

NETWORKS = (
    "the networks are in C, not PyTorch. Shape them with policy_kwargs, or with the net.* settings"
    " of rondo_rl.train; Run.to_torch() gives a trained policy as a PyTorch module"
)
HER = "there is no hindsight replay. SAC, TD3 and DQN take Dict observations with plain replay"

CLASSES = {
    "A2C": "use PPO. With n_epochs=1 and one minibatch, its update has A2C's gradient",
    "ARS": "use PPO",
    "TRPO": "use PPO, whose target_kl limits each update",
    "QRDQN": "use DQN",
    "TQC": "use SAC",
    "CrossQ": "use SAC",
    "HER": HER,
    "HerReplayBuffer": HER,
    "get_system_info": "`rondo --version` gives the version, and `rondo selftest` checks a GPU",
}

MODULES = {name.lower(): advice for name, advice in CLASSES.items() if name[0].isupper()} | {
    "common.buffers": "the learner keeps the buffers. Size them with buffer_size or n_steps",
    "common.distributions": NETWORKS,
    "common.policies": NETWORKS,
    "common.preprocessing": "Rondo converts observations itself, in training and in predict",
    "common.torch_layers": NETWORKS,
    "common.sb2_compat": NETWORKS,
    "common.recurrent": "use RecurrentPPO with the name of a policy, such as 'MlpLstmPolicy'",
    "common.on_policy_algorithm": "the algorithms are in C. Use PPO and its callbacks",
    "common.off_policy_algorithm": "the algorithms are in C. Use SAC, TD3 or DQN",
    "common.save_util": "use model.save and load, which unpickle nothing",
    "common.running_mean_std": "the learner keeps the statistics, and saves them in the policy",
    "common.envs": "use one of Gymnasium's environments, or your own",
}


def no_attribute(name: str) -> Exception:
    """An ImportError for a known name, since `from ... import` hides an AttributeError's text."""
    if name in CLASSES:
        return ImportError(f"rondo_rl has no {name}: {CLASSES[name]}", name="rondo_rl")
    return AttributeError(f"module 'rondo_rl' has no attribute {name!r}")


class Finder:
    """Python asks it last, for a module that nothing else has found."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        package, _, module = name.partition(".")
        if package == "rondo_rl" and module in MODULES:
            raise ModuleNotFoundError(f"there is no {name}: {MODULES[module]}", name=name)


sys.meta_path.append(Finder())
