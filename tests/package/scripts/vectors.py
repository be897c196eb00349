"""Trains on several environments at once, and plots what their monitors wrote."""

import matplotlib.pyplot as plt
from stable_baselines3 import PPO
from stable_baselines3.common import results_plotter
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.results_plotter import load_results, ts2xy
from stable_baselines3.common.vec_env import SubprocVecEnv

if __name__ == "__main__":
    vec_env = make_vec_env(
        "Pendulum-v1", n_envs=2, seed=0, monitor_dir="logs", vec_env_cls=SubprocVecEnv
    )
    model = PPO("MlpPolicy", vec_env, n_steps=200, batch_size=100, n_epochs=2)
    model.learn(total_timesteps=1200)

    x, y = ts2xy(load_results("logs"), "timesteps")
    assert list(x) == [200, 400, 600, 800, 1000, 1200], x
    assert (y < -500).all() and len(set(y)) == 6, y
    results_plotter.plot_results(["logs"], 800, results_plotter.X_TIMESTEPS, "Pendulum")
    assert len(plt.gca().collections[0].get_offsets()) == 4

    actions, _ = model.predict(vec_env.reset())
    assert actions.shape == (2, 1) and (abs(actions) <= 2).all()
    vec_env.close()
