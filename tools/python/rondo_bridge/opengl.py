"""MuJoCo's pictures with no display."""

import ctypes
import os

from rondo_bridge import Refusal

NO_OPENGL = "disable"
ADVICE = (
    "pictures need EGL or OSMesa; on Debian or Ubuntu: "
    "apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0"
)


def has_egl_device() -> bool:
    """The library alone may be there without any driver."""
    try:
        find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    except OSError:
        return False
    find.restype = ctypes.c_void_p
    address, count = find(b"eglQueryDevicesEXT"), ctypes.c_int(0)
    query = ctypes.CFUNCTYPE(ctypes.c_uint, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    return bool(address and query(address)(0, None, ctypes.byref(count)) and count.value)


def has_osmesa() -> bool:
    try:
        return bool(ctypes.CDLL("libOSMesa.so.8"))
    except OSError:
        return False


def choose() -> None:
    """MuJoCo would try to open a window first. A choice of the user's stands."""
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's threads would compete with the actor's
    if "MUJOCO_GL" not in os.environ:
        found = "egl" if has_egl_device() else "osmesa" if has_osmesa() else NO_OPENGL
        os.environ["MUJOCO_GL"] = found


def require() -> None:
    if os.environ["MUJOCO_GL"] == NO_OPENGL:
        raise Refusal(ADVICE)
