"""What goes wrong in Rondo's programs, as exceptions."""


class RondoError(RuntimeError):
    """A run or a command failed. The programs' exit status 1."""


class InputError(RondoError, ValueError):
    """A bad argument, setting, file or environment. The programs' exit status 2."""
