"""Draws the MuJoCo curves of docs/mujoco.md from run directories. It needs matplotlib.

Runs of one algorithm on one task share a colour. Dashed lines are the published figures, whose
sources that page gives.
"""

import argparse
import configparser
import json
from collections import defaultdict
from pathlib import Path

from matplotlib import pyplot

COLOURS = {"ppo": "C0", "sac": "C0", "flashsac": "C1"}
ZOO = "RL Zoo"
# By panel: a label, a return and a colour.
PUBLISHED = {
    "HalfCheetah, PPO": [(ZOO, 5819, "grey")],
    "Hopper, PPO": [(ZOO, 2410, "grey")],
    "Walker2d, PPO": [(ZOO, 3479, "grey")],
    "Ant, PPO": [(ZOO, 1327, "grey")],
    "HalfCheetah, off-policy": [("SAC", 6156, "C0"), ("FlashSAC, full size", 9815, "C1")],
}

Curve = tuple[str, list[float], list[float]]  # the algorithm, thousands of steps, and returns


def read_run(run: Path) -> tuple[str, Curve]:
    config = configparser.ConfigParser(interpolation=None)
    config.read(run / "config.ini")
    algorithm = config["algo"]["name"]
    task = config["env"]["name"].removeprefix("gym:").removesuffix("-v5")
    lines = [json.loads(line) for line in (run / "evaluations.jsonl").read_text().splitlines()]
    steps = [line["steps"] / 1000 for line in lines]
    returns = [line["mean_return"] for line in lines]
    return f"{task}, {'PPO' if algorithm == 'ppo' else 'off-policy'}", (algorithm, steps, returns)


def draw(panels: dict[str, list[Curve]], output: Path) -> None:
    figure, grid = pyplot.subplots(2, 3, figsize=(10, 5.5), layout="constrained")
    for axes, (title, published) in zip(grid.flat, PUBLISHED.items(), strict=False):
        for algorithm, steps, returns in panels[title]:
            axes.plot(steps, returns, color=COLOURS[algorithm], label=f"Rondo, {algorithm}")
        for label, value, colour in published:
            axes.axhline(value, color=colour, linestyle="--", linewidth=1, label=label)
        handles, labels = axes.get_legend_handles_labels()
        once = dict(zip(labels, handles, strict=True))
        axes.legend(once.values(), once.keys(), fontsize="small", loc="lower right", frameon=False)
        axes.set(title=title, xlabel="thousands of steps", ylabel="greedy return")
    grid.flat[-1].remove()
    figure.savefig(output, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("mujoco.png"))
    arguments = parser.parse_args()
    panels: dict[str, list[Curve]] = defaultdict(list)
    for run in arguments.runs:
        title, curve = read_run(run)
        if title not in PUBLISHED or curve[0] not in COLOURS:
            parser.error(f"{run} has no panel; these exist: {'; '.join(PUBLISHED)}")
        panels[title].append(curve)
    draw(panels, arguments.output)


if __name__ == "__main__":
    main()
