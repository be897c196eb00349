"""The rows of the race. Settings are spelled out, so that a change of a preset moves no row."""

from dataclasses import replace

from .work import Row, Settings


def rounds(env: str, shards: int, envs: int, rollout: int) -> Settings:
    return {"env.name": env, "run.shards": shards, "run.envs": envs, "run.rollout": rollout}


def net(hidden: str, activation: str = "relu") -> Settings:
    """Unless a row says otherwise, neither side normalizes."""
    return {
        "net.hidden": hidden,
        "net.activation": activation,
        "algo.normalize_observations": "false",
        "algo.normalize_rewards": "false",
    }


def ppo(batch: int, epochs: int, lr: float, gamma: float = 0.99, trace: float = 0.95) -> Settings:
    return {
        "algo.name": "ppo",
        "algo.batch": batch,
        "algo.epochs": epochs,
        "algo.lr": lr,
        "algo.gamma": gamma,
        "algo.lambda": trace,
        "algo.clip": 0.2,
        "algo.clip_norm": 0.5,
    }


def sac(hidden: str, batch: int, steps: int) -> Settings:
    return {
        **rounds("pendulum", 2, 4, 8),
        **net(hidden),
        "algo.name": "sac",
        "algo.batch": batch,
        "algo.updates": 64,
        "algo.lr": 0.001,
        "algo.gamma": 0.99,
        "algo.tau": 0.005,
        "algo.temperature": 1,
        "replay.start": batch,
        "replay.capacity": 100_000,
        "run.steps": steps,
    }


PPO_PENDULUM = {
    **rounds("pendulum", 2, 32, 64),
    **net("64,64"),
    **ppo(256, 2, lr=0.001, gamma=0.9),
    "algo.clip_norm": 0,  # RLtools has no such limit
    "net.deviation": 1,
    "run.steps": 307_200,
}
PPO_LONG = {
    **rounds("cartpole", 2, 4, 2048),
    **net("64,64", "tanh"),
    **ppo(64, 10, lr=0.0003),
    "run.steps": 20 * 16_384,
}
PPO_WIDE = {
    **rounds("cartpole", 2, 32, 128),
    **net("64,64", "tanh"),
    **ppo(2048, 4, lr=0.0003),
    "run.steps": 256 * 8192,
}
PPO_1024 = {
    **rounds("cartpole", 4, 256, 32),
    **net("128"),
    **ppo(4096, 1, lr=0.003),
    "run.steps": 192 * 32_768,
}
PPO_HALFCHEETAH = {  # CleanRL's ppo_continuous_action.py, but for its clipped value loss
    **rounds("gym:HalfCheetah-v5", 1, 1, 2048),
    **net("64,64", "tanh"),
    **ppo(64, 10, lr=0.0003),
    "algo.lr_schedule": "linear",
    "algo.normalize_observations": "true",
    "algo.normalize_rewards": "true",
    "net.deviation": 1,
    "run.steps": 64 * 2048,
}
PPO_LSTM = {  # the RL Zoo's for CartPole without velocities, but with one LSTM
    **rounds("cartpole", 2, 4, 32),
    **net("64"),
    **ppo(256, 20, lr=0.001, gamma=0.98, trace=0.8),
    "net.recurrent": "lstm 64",
    "run.steps": 200 * 256,
}
PPO_SEEDS = {  # rejax's defaults, but for its swish and its unclipped gradients
    **rounds("cartpole", 1, 64, 64),
    **net("64,64", "tanh"),
    **ppo(256, 8, lr=0.0003),
    "algo.entropy": 0.01,
    "run.steps": 131_072,
}
PPO_TO_GOAL = {
    **rounds("cartpole", 2, 4, 32),
    **net("64,64", "tanh"),
    **ppo(256, 20, lr=0.001, gamma=0.98, trace=0.8),
    "algo.lr_schedule": "linear",
    "algo.clip_schedule": "linear",
    "run.steps": 100_000,
    "eval.every": 2560,
    "eval.episodes": 20,
}
PQN = {  # the network is the only one that rejax has for it
    **rounds("cartpole", 2, 16, 32),
    **net("64,64"),
    "net.layer_norm": "true",
    "algo.name": "pqn",
    "algo.batch": 128,
    "algo.epochs": 4,
    "algo.lr": 0.001,
    "algo.lr_schedule": "constant",
    "algo.gamma": 0.99,
    "algo.lambda": 0.8,
    "algo.clip_norm": 10,
    "algo.epsilon_end": 0.05,
    "algo.epsilon_steps": 100_000,
    "run.steps": 500 * 1024,
}
DQN = {
    **rounds("cartpole", 2, 4, 32),
    **net("256,256"),
    "algo.name": "dqn",
    "algo.batch": 64,
    "algo.updates": 128,
    "algo.lr": 0.0023,
    "algo.gamma": 0.99,
    "algo.double": "false",
    "algo.loss": "huber",
    "algo.clip_norm": 10,
    "algo.target_every": 128,
    "algo.epsilon_end": 0.04,
    "algo.epsilon_steps": 8000,
    "replay.start": 1000,
    "replay.capacity": 100_000,
    "run.steps": 25_600,
}
SAC_TO_GOAL = {**sac("64,64", 100, 20_000), "eval.every": 512, "eval.episodes": 50}

BOTH = "fp32", "bf16"

# fmt: off
TRAINING = [
    Row("ppo-pendulum", "PPO Pendulum, 64x64, batch 256, 2 epochs",
        "steps/s", "RLtools", 3, PPO_PENDULUM),
    Row("sac-64", "SAC Pendulum, 64x64, batch 100",
        "updates/s", "RLtools", 2.5, sac("64,64", 100, 10_000)),
    Row("sac-256", "SAC Pendulum, 256x256, batch 256",
        "updates/s", "RLtools", 2, sac("256,256", 256, 1280), precisions=BOTH),
    Row("sac-256-sb3", "SAC Pendulum, 256x256, batch 256",
        "updates/s", "Stable-Baselines3", None, sac("256,256", 256, 1280), peer_steps=768),
    Row("ppo-cartpole", "PPO CartPole, 8 x 2,048 steps, batch 64, 10 epochs",
        "steps/s", "Stable-Baselines3", 25, PPO_LONG, peer_steps=2 * 16_384),
    Row("ppo-wide", "PPO CartPole, 64 x 128 steps, batch 2,048, 4 epochs",
        "steps/s", "Stable-Baselines3", 10, PPO_WIDE, peer_steps=40 * 8192),
    Row("ppo-halfcheetah", "PPO HalfCheetah-v5, 1 x 2,048 steps, batch 64, 10 epochs",
        "steps/s", "Stable-Baselines3", 8, PPO_HALFCHEETAH, peer_steps=6 * 2048),
    Row("ppo-lstm", "PPO CartPole, LSTM 64, 8 x 32 steps, batch 256, 20 epochs",
        "steps/s", "sb3-contrib", 15, PPO_LSTM, peer_steps=12 * 256),
    Row("dqn-cartpole", "DQN CartPole, 256x256, batch 64, an update for 2 steps",
        "updates/s", "Stable-Baselines3", 5, DQN, peer_steps=10_240),
    Row("ppo-1024", "PPO CartPole, MLP 128, 1,024 x 32 steps, batch 4,096, 1 epoch",
        "steps/s", "PufferLib", 2, PPO_1024, peer_steps=64 * 32_768),
    Row("ppo-1024-factory", "PPO CartPole, MLP 128, 1,024 x 32 steps, batch 4,096, 1 epoch",
        "steps/s", "Sample Factory", None, PPO_1024, peer_steps=40 * 32_768),
]

AGAINST_JAX = [  # installed for the CPU alone
    Row("ppo-wide-sbx", "PPO CartPole, 64 x 128 steps, batch 2,048, 4 epochs",
        "steps/s", "SBX", 1.5, PPO_WIDE, peer_steps=40 * 8192),
    Row("sac-256-sbx", "SAC Pendulum, 256x256, batch 256",
        "updates/s", "SBX", 1.5, sac("256,256", 256, 1280)),
    Row("ppo-pendulum-rejax", "PPO Pendulum, 64x64, batch 256, 2 epochs",
        "steps/s", "rejax", 1.5, PPO_PENDULUM),
    Row("sac-64-rejax", "SAC Pendulum, 64x64, batch 100",
        "updates/s", "rejax", 1.5, sac("64,64", 100, 10_000)),
    Row("pqn-rejax", "PQN CartPole, 64x64, 32 x 32 steps, batch 128, 4 epochs",
        "steps/s", "rejax", 1.5, PQN),
    Row("ppo-16-seeds", "16 seeds of PPO CartPole, 64 x 64 steps, batch 256, 8 epochs",
        "steps/s", "rejax", 2, PPO_SEEDS, seeds=16),
]

UPDATES = [
    Row("nature-dqn", "Nature DQN update, batch 32",
        "updates/s", "PyTorch", 1.5, update="nature-dqn", precisions=BOTH),
    Row("drq", "DrQ-v2 update, batch 256",
        "updates/s", "PyTorch", 1.5, update="drq-original", precisions=BOTH),
    Row("uav-dqn", "uav-original's update, batch 128",
        "updates/s", "PyTorch", 1.5, update="uav-dqn", precisions=BOTH),
    Row("atari-ppo", "Atari PPO update, batch 256",
        "updates/s", "PyTorch", 1.5, update="atari-ppo", precisions=BOTH),
]

TO_A_GOAL = [
    Row("snake-30", "Snake to a mean of 30",
        "seconds", None, 2, preset="snake", goal=("mean_score", 30)),
    Row("cartpole-475", "PPO CartPole to 475",
        "seconds", "Stable-Baselines3", None, PPO_TO_GOAL, goal=("mean_return", 475)),
    Row("pendulum-200", "SAC Pendulum to -200",
        "seconds", "RLtools", None, SAC_TO_GOAL, goal=("mean_return", -200)),
]

GPU_UPDATES = [
    *UPDATES,
    Row("wide-sac", "SAC update, 256x256, batch 256",
        "updates/s", "PyTorch", update="wide-sac"),
]

GPU_BUSY = [
    Row("dqn-busy", "DQN CartPole, 256x256, batch 64",
        "% busy", None, 95, DQN | {"run.steps": 200_000}),
    Row("uav-busy", "uav-original",
        "% busy", None, 95, {"run.steps": 30_000, "replay.start": 256}, preset="uav-original"),
    Row("sac-busy", "SAC Pendulum, 256x256, batch 256",
        "% busy", None, 95, sac("256,256", 256, 50_000)),
]
# fmt: on


def on_gpu(row: Row) -> Row:
    where = "Rondo on a GPU" if row.peer == "RLtools" else "on a GPU"
    title = f"{row.title}, {where}"
    return replace(row, name=f"gpu-{row.name}", title=title, device="cuda", precisions=("fp32",))


GPU_ROWS = [
    *(replace(row, target=None) for row in TRAINING),  # the targets are for a CPU
    *(replace(row, target=1.5) for row in GPU_UPDATES),
    *GPU_BUSY,
]
ROWS = [*TRAINING, *AGAINST_JAX, *TO_A_GOAL, *UPDATES, *map(on_gpu, GPU_ROWS)]
