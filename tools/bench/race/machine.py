"""The processor and the cores that this process may use."""

import os
import re
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
HAS_NVIDIA_DRIVER = Path("/dev/nvidiactl").exists()


def processor(key: str) -> str:
    found = re.search(rf"^{key}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else "unknown"


def bf16_flags() -> list[str]:
    return [flag for flag in processor("flags").split() if flag in ("avx512_bf16", "amx_bf16")]
