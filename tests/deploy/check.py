"""Usage: sh tests/deploy/run.sh check BIN_FOLDER

Checks the files in deploy/ without a container engine or a cluster. Then it breaks a copy of them
in one way for each check, to show that the check can fail.
"""

import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import kubernetes_validate
from recipes import (
    REPOSITORY,
    Fault,
    Stage,
    Tree,
    command_of,
    context_paths,
    output_of,
    read_compose,
    read_stages,
    require,
)
from scripts import check_submission, check_up, submit

KUBERNETES = "1.31"  # the oldest that the manifests serve


def check_command(programs: Path, command: list[str]) -> None:
    """The programs read options from left to right, so --help is reached only past good ones."""
    require((programs / command[0]).exists(), f"there is no program {command[0]}")
    output_of(programs / command[0], *command[1:], "--help")


def option(command: list[str], name: str) -> str:
    values = [word.split("=", 1)[1] for word in command if word.startswith(f"--{name}=")]
    require(values, f"{command[0]} lacks --{name}")
    return values[-1]


def check_meeting(learner: list[str], probe: list[str], actor: list[str], host: str) -> str:
    """Returns the port."""
    port = option(learner, "listen").split(":")[-1]
    require(option(actor, "connect") == f"tcp://{host}:{port}", "the actors miss the learner")
    require(option(probe, "listen").endswith(f":{port}"), "the health check misses the learner")
    require(option(probe, "keys") == option(learner, "keys"), "the health check has other keys")
    return port


def image_stage(root: Path, target: str) -> Stage:
    stages = read_stages(root)
    require(target in stages, f"the Dockerfile has no target {target}")
    require(re.fullmatch(r"[1-9]\d*:\d+", stages[target].user), f"{target} may run as root")
    return stages[target]


def check_dockerfile(root: Path, programs: Path) -> None:
    stages, seen = read_stages(root), context_paths(root)
    for verb, rest in (step for stage in stages.values() for step in stage.steps):
        source = rest.split()[0]
        if verb == "COPY" and source.startswith("--from="):
            require(source.removeprefix("--from=") in stages, f"no stage for COPY {source}")
        elif verb == "COPY" and source != ".":
            require((root / source).exists(), f"no file for COPY {source}")
    check_command(programs, image_stage(root, "actor-python").entrypoint)  # no recipe names it
    with tempfile.TemporaryDirectory() as context:
        output_of("cp", "-r", "--parents", *seen, context, folder=root)
        output_of("make", "--dry-run", "CUDA=no", folder=Path(context))


def check_service(root: Path, programs: Path, config: Tree, name: str) -> list[str]:
    """Returns its command."""
    service = config["services"][name]
    recipe = Path(service["build"]["context"], service["build"]["dockerfile"])
    require(recipe == root / "deploy/Dockerfile", f"{name} is built from {recipe}")
    command = command_of(service, image_stage(root, service["build"]["target"]))
    check_command(programs, command)
    if name != "rondo":
        given = {
            secret["source"]: Path(config["secrets"][secret["source"]]["file"])
            for secret in service["secrets"]
        }
        made = {file.name: file for file in (root / "keys" / name).iterdir()}
        require(given == made, f"the secrets of {name} are not the files that keygen makes")
        require(option(command, "keys") == "/run/secrets", f"{name} does not read its secrets")
    return command


def check_compose(root: Path, programs: Path) -> None:
    own = {"RONDO_RUN": "mine", "RONDO_ACTOR_ARGS": "'--allow-env=./a b.so'"}
    for files, variables in ((["compose.yaml"], {}), (["compose.yaml", "compose.gpu.yaml"], own)):
        config = read_compose(root, *files, **variables)
        commands = {
            name: check_service(root, programs, config, name) for name in config["services"]
        }
        learner = config["services"]["learner"]
        probe = learner["healthcheck"]["test"][1:]
        check_command(programs, probe)
        check_meeting(commands["learner"], probe, commands["actor"], "learner")
    require(commands["actor"][-1] == "--allow-env=./a b.so", "the actors are allowed nothing")
    require(config["volumes"]["runs"].get("external"), "one run's `down` can delete all runs")
    card = learner["deploy"]["resources"]["reservations"]["devices"][0]
    require(card["capabilities"] == ["gpu"], "the learner reserves no GPU")


def check_job(root: Path, programs: Path, job: Tree) -> list[str]:
    """Returns its command."""
    pod = job["spec"]["template"]["spec"]
    container = pod["containers"][0]
    stage = image_stage(root, container["image"].split("/rondo-")[-1])
    command = [*stage.entrypoint, *container["args"]]
    check_command(programs, command)
    secrets = [volume["name"] for volume in pod["volumes"] if "secret" in volume]
    folders = [use["mountPath"] for use in container["volumeMounts"] if use["name"] in secrets]
    require(option(command, "keys") in folders, f"no Secret is mounted for {command[0]}")
    return command


def check_kubernetes(root: Path, programs: Path) -> None:
    items = submit(root, "--run=second", "snake")
    for item in items:
        try:
            kubernetes_validate.validate(item, KUBERNETES, strict=True)
        except kubernetes_validate.ValidationError as error:
            raise Fault(f"{item['kind']}: {error.message}") from error
    for file in (root / "deploy/kubernetes").iterdir():
        require("kind: PersistentVolumeClaim" not in file.read_text(), "`delete -f` loses the runs")
    claim, service, learner, actors = items
    host, service = service["metadata"]["name"], service["spec"]
    pod = learner["spec"]["template"]
    probe = pod["spec"]["containers"][0]["readinessProbe"]["exec"]["command"]
    check_command(programs, probe)
    actor = check_job(root, programs, actors)
    port = check_meeting(check_job(root, programs, learner), probe, actor, host)
    require(service["ports"][0]["port"] == int(port), "the Service has another port")
    require(service["selector"] == pod["metadata"]["labels"], "the Service selects no learner")
    mounted = pod["spec"]["volumes"][1]["persistentVolumeClaim"]["claimName"]
    require(mounted == claim["metadata"]["name"], "the learner mounts another claim")


def check_scripts(root: Path, programs: Path) -> None:
    lines = re.findall(r"\b((?:learner|actor) --.*) \S+ &", (root / "deploy/slurm.sh").read_text())
    require(len(lines) == 2, "slurm.sh should start a learner and actors")
    for line in lines:
        check_command(programs, line.split())


Check = Callable[[Path, Path], None]

# A file, a text in it and its replacement, and what the check must then say.
BREAKAGES: dict[Check, list[tuple[str, str, str, str]]] = {
    check_dockerfile: [
        ("Dockerfile", "--from=build-gpu", "--from=gpu", "no stage for"),
        ("Dockerfile", "tools/make/packages.sh", "packages.sh", "no file for"),
        ("Dockerfile", "USER 10001:10001\nRUN python3", "RUN python3", "as root"),
        ("../.dockerignore", "!tests\n", "", "tests.mk"),
    ],
    check_compose: [
        ("compose.yaml", "stop_grace_period", "stop_grace", "stop_grace"),
        ("compose.yaml", "deploy/Dockerfile", "Dockerfile", "is built from"),
        ("compose.yaml", "keys/actor/actor.key", "keys/actor.key", "keygen makes"),
        ("compose.yaml", "--run-dir", "--run-folder", "--run-folder"),
        ("compose.yaml", "learner:5555", "learner:5556", "actors miss"),
        ("compose.yaml", "127.0.0.1:5555", "127.0.0.1:5556", "health check misses"),
        ("compose.yaml", "/run/secrets ${", "/keys ${", "does not read"),
        ("compose.yaml", " ${RONDO_ACTOR_ARGS:-}", "", "allowed nothing"),
        ("compose.gpu.yaml", "target: learner-gpu", "target: gpu", "no target"),
        ("compose.gpu.yaml", "[gpu]", "[gpus]", "reserves no GPU"),
        ("Dockerfile", "USER 10001:10001", "", "as root"),
        ("Dockerfile", '["actor"]', '["player"]', "no program"),
    ],
    check_kubernetes: [
        ("kubernetes/actors.yaml", "backoffLimit", "backoffLimits", "backoffLimits"),
        ("kubernetes/actors.yaml", "--connect", "--join", "--join"),
        ("kubernetes/actors.yaml", "mountPath: /keys", "mountPath: /k", "no Secret"),
        ("kubernetes/learner.yaml", "--keys=/keys]", "--keys=/k]", "other keys"),
        ("kubernetes/learner.yaml", "port: 5555", "port: 5556", "another port"),
        ("kubernetes/learner.yaml", "selector: {app", "selector: {x", "selects no"),
    ],
    check_up: [("options.sh", '[ "$label" = "$run" ] ||', ": ||", "share a project")],
    check_submission: [
        ("kubernetes/actors.yaml", "--threads=2", "--threads=3", "not allowed"),
        ("kubernetes/learner.yaml", "labels: {rondo/run", "labels: {run", "clearing"),
    ],
    check_scripts: [
        ("slurm.sh", "--connect", "--join", "--join"),
    ],
}


def complaint(check: Check, root: Path, programs: Path) -> str:
    try:
        check(root, programs)
    except Fault as fault:
        return str(fault) or "failed"
    return ""


def main(root: Path, programs: Path) -> None:
    output_of("cp", "-r", "--parents", *context_paths(REPOSITORY), root, folder=REPOSITORY)
    shutil.copytree(REPOSITORY / "deploy", root / "deploy", dirs_exist_ok=True)
    shutil.copy(REPOSITORY / ".dockerignore", root)
    output_of(programs / "rondo", "keygen", root / "keys")
    for check, breakages in BREAKAGES.items():
        said = complaint(check, root, programs)
        require(not said, f"{check.__name__}: {said}")
        for name, old, new, expected in breakages:
            file = root / "deploy" / name
            text = file.read_text()
            file.write_text(text.replace(old, new))
            said = complaint(check, root, programs)
            require(expected in said, f"{check.__name__} missed {old!r} -> {new!r}: {said}")
            file.write_text(text)
        print(f"{check.__name__} passes, and catches {len(breakages)} planted faults")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch).resolve(), Path(sys.argv[1]).resolve())
    except Fault as found:
        sys.exit(str(found))
