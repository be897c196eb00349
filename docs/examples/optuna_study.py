"""Optuna tunes PPO on CartPole, and prunes poor trials. Usage: optuna_study.py [TRIALS]"""

import sys
import tempfile

import optuna
import rondo_rl

STEPS, EVERY = 20_480, 4096


def objective(trial: optuna.Trial) -> float:
    settings = {
        "algo.lr": trial.suggest_float("algo.lr", 1e-6, 1e-2, log=True),
        "algo.epochs": trial.suggest_int("algo.epochs", 1, 10),
        "run.steps": STEPS,
        "run.seed": trial.number,
        "eval.every": EVERY,
    }
    with tempfile.TemporaryDirectory() as folder:
        for steps in range(EVERY, STEPS + 1, EVERY):
            # Each call goes on exactly where the last one stopped.
            run = rondo_rl.train("cartpole-ppo", settings=settings, run_dir=folder, stop_at=steps)
            score = float(run.evaluations["mean_return"][-1])
            trial.report(score, steps)
            if steps < STEPS and trial.should_prune():
                raise optuna.TrialPruned
    return score


if __name__ == "__main__":
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.optimize(objective, n_trials=int(sys.argv[1]) if len(sys.argv) > 1 else 40)
    print("best:", study.best_value, study.best_params)
