"""A Slurm cluster on this host, with its configuration and state in one folder.

It must be made inside namespaces of its own, as slurm.py does. Each node then gets its own network,
host name and processes. Its name in Slurm is an alias that nothing else resolves.
"""

import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from recipes import Fault, output_of

SUBNET = "10.78.0"
CONFIGURATION = """
ClusterName=rondo
SlurmctldHost=control({subnet}.254)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/control.pid
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=250
GresTypes=gpu
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=DEFAULT CPUs=2 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
"""


def await_that(what: str, holds: Callable[[], object], seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise Fault(f"waited in vain until {what}")
        time.sleep(0.5)


def ip(words: str) -> None:
    output_of("ip", *words.split())


class Cluster:
    def __init__(self, folder: Path, nodes: int) -> None:
        """The last node has a GPU, as far as Slurm knows."""
        self.folder = folder
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        folder.mkdir()
        lines = [
            f"NodeName=n{i} NodeHostname=host{i} NodeAddr={SUBNET}.{i + 1}" for i in range(nodes)
        ]
        settings = CONFIGURATION.format(folder=folder, subnet=SUBNET)
        (folder / "slurm.conf").write_text(settings + "\n".join(lines) + " Gres=gpu:1\n")
        (folder / "gres.conf").write_text(f"NodeName=n{nodes - 1} Name=gpu File=/dev/zero\n")
        # Unlike that of v2, this plug-in does nothing until it is used, and nothing here uses it.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")

        output_of("mount", "-t", "tmpfs", "tmpfs", "/run")  # where `ip netns` keeps its names
        output_of("hostname", "control")
        ip("link set lo up")
        ip("link add switch up type bridge")
        ip(f"address add {SUBNET}.254/24 dev switch")
        output_of("mungekey", f"--keyfile={folder}/munge.key")
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        self.start("munge", "munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        await_that("munged listens", (folder / "munge.socket").exists, 30)
        self.start("control", "slurmctld", "-D")
        for i in range(nodes):
            self.start_node(i)
        idle = ["idle"] * nodes
        await_that(
            "all nodes are idle", lambda: output_of("sinfo", "-hNo", "%t").split() == idle, 90
        )

    def start(self, name: str, *command: str) -> None:
        with (self.folder / f"{name}.log").open("w") as log:
            self.daemons[name] = subprocess.Popen(command, stdout=log, stderr=log)

    def start_node(self, i: int) -> None:
        name = f"n{i}"
        (self.folder / f"spool-{name}").mkdir()
        ip(f"netns add {name}")
        ip(f"link add {name} up master switch type veth peer name eth0 netns {name}")
        ip(f"-n {name} address add {SUBNET}.{i + 1}/24 dev eth0")
        ip(f"-n {name} link set eth0 up")
        ip(f"-n {name} link set lo up")
        apart = ["unshare", "--uts", "--pid", "--mount-proc", "--kill-child"]
        boot = f"hostname host{i}; slurmd -D -N {name} & wait"
        self.start(name, "ip", "netns", "exec", name, *apart, "sh", "-c", boot)

    def kill_node(self, name: str) -> None:
        """As a power cut: the node falls silent, and then Slurm gives it up."""
        ip(f"link set {name} down")
        self.daemons[name].kill()
        output_of("scontrol", "update", f"NodeName={name}", "State=DOWN", "Reason=killed")


class Job:
    def __init__(self, folder: Path, *words: str | Path) -> None:
        self.id = output_of("sbatch", "--parsable", *words, folder=folder).strip()
        self.log = folder / f"slurm-{self.id}.out"

    def __getitem__(self, key: str) -> str:
        return re.findall(rf"\b{key}=(\S*)", output_of("scontrol", "show", "job", self.id))[0]

    def said(self) -> str:
        return self.log.read_text() if self.log.exists() else ""

    def await_end(self, state: str, status: int | None = None) -> None:
        await_that(
            f"job {self.id} ends", lambda: self.id not in output_of("squeue", "-ho", "%A").split()
        )
        ending = self["JobState"], self["ExitCode"]
        if ending[0] != state or (status is not None and ending[1] != f"{status}:0"):
            raise Fault(f"job {self.id} ended as {ending}:\n{self.said()}")
