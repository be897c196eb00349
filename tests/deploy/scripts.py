"""Runs up.sh and kubernetes.sh against stand-ins for docker and kubectl, which take notes."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import yaml
from recipes import Tree, require

ODD = 'env.text=it\'s a "b" & c|d \\1, [e] #f $(HOME)'

STAND_INS = {
    "docker": """
case $* in
'compose up'*) env -0 >"$NOTES/variables" ;;
'compose ps'*) echo "$5" ;;
*Status*learner) echo "$LEARNER" ;;
*Status*actor) echo "$ACTORS" ;;
esac
""",
    "kubectl": """
case $* in
'get job '*) echo "$ACTIVE" ;;
'get pvc '*) echo "$CLAIM" ;;
'create --filename -') { cat; echo ---; } >>"$NOTES/made" ;;
esac
""",
}


def start(script: Path, status: int, *words: str, **answers: str) -> dict[str, str]:
    """Returns the stand-ins' notes."""
    with tempfile.TemporaryDirectory() as notes:
        for name, body in STAND_INS.items():
            Path(notes, name).write_text(f'#!/bin/sh\necho "$*" >>"$NOTES/orders"{body}')
            Path(notes, name).chmod(0o755)
        variables = {"PATH": f"{notes}:{os.environ['PATH']}", "NOTES": notes, **answers}
        done = subprocess.run([script, *words], env=variables, capture_output=True, check=False)
        require(done.returncode == status, f"{words} exited {done.returncode}: {done.stderr!r}")
        return {file.name: file.read_text() for file in Path(notes).iterdir()}


def check_up(root: Path, _: Path) -> None:
    script, projects = root / "deploy/up.sh", set()
    for run in ("a-b", "A.b"):
        words = ["--run", run, "--allow-env", ODD, "--actor-image=mine", "snake", ODD]
        notes = start(script, 0, *words, LEARNER="exited 0")
        given = dict(line.split("=", 1) for line in notes["variables"].split("\0") if line)
        require(shlex.split(given["RONDO_ARGS"]) == ["snake", ODD], "a setting is garbled")
        require(shlex.split(given["RONDO_ACTOR_ARGS"]) == [f"--allow-env={ODD}"], "not allowed")
        require(given["RONDO_ACTOR_IMAGE"] == "mine", "the actors have another image")
        projects.add(given["COMPOSE_PROJECT_NAME"])
    require(len(projects) == 2 and "rondo-a-b" in projects, "two runs share a project")
    for learner, actors in (("restarting 2", "running 0"), ("running 0", "exited 2")):
        notes = start(script, 2, "snake", LEARNER=learner, ACTORS=actors)
        require("compose stop" in notes["orders"], "a refused run is left going")
    for words in (["snake", "--allow-env=x"], ["--claim=x", "snake"], ["absent.ini"], ["--run"]):
        require("orders" not in start(script, 2, *words), f"{words} reached Docker")


def submit(root: Path, *words: str, **answers: str) -> list[Tree]:
    """What kubernetes.sh creates."""
    notes = start(root / "deploy/kubernetes.sh", 0, "--registry=host:5000/me/", *words, **answers)
    orders = notes["orders"]
    require(orders.index("delete jobs") < orders.index("create"), "an ended Job stays")
    return [item for item in yaml.safe_load_all(notes["made"]) if item]


def check_submission(root: Path, _: Path) -> None:
    words = ["--run=7", "--actors=9", "--gpu", "--allow-env", ODD, "--actor-image=mine"]
    claim, service, *jobs = submit(root, *words, f"--input={root}/deploy/presets", "snake.ini", ODD)
    pods = [job["spec"]["template"]["spec"] for job in jobs]
    learner, actor = (pod["containers"][0] for pod in pods)
    odd = ODD.replace("$", "$$")
    require(learner["args"][-3:] == ["--run-dir=/runs/7", "snake.ini", odd], "a setting is garbled")
    require(actor["args"][-1] == f"--allow-env={odd}", "not allowed")
    images = [learner["image"], actor["image"]]
    require(images == ["host:5000/me/rondo-learner-gpu", "mine"], "other images")
    require(learner["resources"].get("limits") == {"nvidia.com/gpu": 1}, "no GPU")
    require(jobs[1]["spec"]["parallelism"] == jobs[1]["spec"]["completions"] == 9, "other actors")
    for pod in pods:
        require(pod["volumes"][0]["configMap"]["name"] == "rondo-input-7", "another run's input")
    for item in (claim, service, *jobs):
        require(item["metadata"]["name"].endswith("-7"), f"two runs share a {item['kind']}")
        label = item["metadata"].get("labels", {}).get("rondo/run")
        require(label == (None if item is claim else "7"), f"clearing mistreats a {item['kind']}")
    require(len(submit(root, "snake", CLAIM="there")) == 3, "it replaces the claim")
    notes = start(root / "deploy/kubernetes.sh", 2, "--registry=r", "snake", ACTIVE="1")
    require("delete" not in notes["orders"], "it ends a running learner")
