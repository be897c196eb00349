"""MuJoCo's pictures with no display."""

import contextlib
import ctypes
import os
import warnings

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


def has_display() -> bool:
    """DISPLAY may be left over from a session that has ended."""
    if not os.environ.get("DISPLAY"):
        return False
    import glfw

    return bool(glfw.init())


def find_back_end() -> str:
    if has_egl_device():
        return "egl"
    if has_osmesa():
        return "osmesa"
    with contextlib.suppress(ImportError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if has_display():
            return "glfw"
    return NO_OPENGL


def choose() -> None:
    """MuJoCo would try to open a window first. A choice of the user's stands."""
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's threads would compete with the actor's
    if "MUJOCO_GL" not in os.environ:
        os.environ["MUJOCO_GL"] = find_back_end()


def require() -> None:
    if os.environ["MUJOCO_GL"] == NO_OPENGL:
        raise Refusal(ADVICE)
