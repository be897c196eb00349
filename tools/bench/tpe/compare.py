"""Usage: compare.py PROGRAM. Rondo's TPE, Optuna's and random search on test functions."""

import math
import statistics
import subprocess
import sys
from collections import deque
from collections.abc import Callable

import optuna
from scipy.stats import mannwhitneyu

REPEATS, TRIALS, LAGS = 20, 100, (1, 8)
Function = Callable[..., float]


def branin(x: float, y: float) -> float:
    valley = y - 5.1 / (4 * math.pi**2) * x * x + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10 - 0.397887


def rosenbrock(*x: float) -> float:
    return sum(100 * (b - a * a) ** 2 + (1 - a) ** 2 for a, b in zip(x, x[1:], strict=False))


def log_bowl(*x: float) -> float:
    """The first two interact, as a learning rate and a batch size do. The last is idle."""
    a, b, c, d, e, _ = map(math.log10, x)
    return (a - b + 1) ** 2 + (b + 2.5) ** 2 + (c + 5) ** 2 / 2 + abs(d + 1) + (e + 4) ** 2 / 8


def choices(kind: float, other: float, count: float, x: float, y: float) -> float:
    """The best x depends on the choice."""
    cost = (0.6, 0, 1, 0.3)[int(kind)] + (0.5, 0.25, 0)[int(other)]
    return cost + (x - kind / 2) ** 2 + abs(y + 1) + abs(count - 7) / 5


PROBLEMS: dict[str, tuple[Function, list[str]]] = {
    "Branin": (branin, ["-5:10", "0:15"]),
    "Rosenbrock": (rosenbrock, ["-2:2"] * 4),
    "Logarithmic bowl": (log_bowl, ["log:1e-6:1"] * 6),
    "Choices": (choices, ["0,1,2,3", "0,1,2", "int:1:20", "-3:3", "-3:3"]),
}


def rondo(function: Function, ranges: list[str], seed: int, lag: int) -> float:
    words = [f"test.x{i}={text}" for i, text in enumerate(ranges)]
    command = [sys.argv[1], str(seed), str(lag), str(TRIALS), *words]
    losses = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tpe:
        assert tpe.stdout
        for line in tpe.stdout:
            losses.append(function(*map(float, line.split())))
            print(losses[-1], file=tpe.stdin, flush=True)
    assert len(losses) == TRIALS
    return min(losses)


def suggest(trial: optuna.Trial, name: str, text: str) -> float:
    if "," in text:
        return float(trial.suggest_categorical(name, text.split(",")))
    *kind, low, high = text.split(":")
    if kind == ["int"]:
        return trial.suggest_int(name, int(low), int(high))
    return trial.suggest_float(name, float(low), float(high), log=kind == ["log"])


def peer(function: Function, ranges: list[str], seed: int, lag: int) -> float:
    """As with `lag` workers: a result is told once `lag` trials are out."""
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    running: deque[tuple[optuna.Trial, float]] = deque()
    best = math.inf
    for _ in range(TRIALS):
        trial = study.ask()
        loss = function(*(suggest(trial, f"x{i}", text) for i, text in enumerate(ranges)))
        best = min(best, loss)
        running.append((trial, loss))
        if len(running) == lag:
            study.tell(*running.popleft())
    return best


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    print(f"Median of the least loss in {TRIALS} trials; Optuna {optuna.__version__}\n")
    print("| Function | Lag | Random | Rondo | Optuna | Beats random | Beats Optuna |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, (function, ranges) in PROBLEMS.items():
        # With a lag this long, no result ever reaches a proposal.
        chance = [rondo(function, ranges, REPEATS + seed, TRIALS) for seed in range(REPEATS)]
        for lag in LAGS:
            ours = [rondo(function, ranges, seed, lag) for seed in range(REPEATS)]
            theirs = [peer(function, ranges, seed, lag) for seed in range(REPEATS)]
            cells = [f"{statistics.median(losses):.3g}" for losses in (chance, ours, theirs)]
            for other in (chance, theirs):
                test = mannwhitneyu(other, ours)
                cells.append(f"{test.statistic / REPEATS**2:.2f}{'*' * int(test.pvalue < 0.05)}")
            print(f"| {name} | {lag} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
