"""The `hither` command, which lives in the extension module.

This file is also a script, which is how the command starts copies of itself, such as the child that
compiles functions. Run so, it imports nothing else of the package and needs no environment.
"""

import fcntl
import os
import signal
import sys
import threading
from collections.abc import Callable

#: What makes this Python the `hither` command.
LEADING = ["-I", "-S", os.path.abspath(__file__)]
#: Names a private server's directory.
PRIVATE = "HITHER_PRIVATE_DIRECTORY"
#: The file there that the server's owner keeps locked.
OWNER_LOCK = "owner"


def main() -> int:
    from ._native import run_command

    return _run(run_command)


def _run(run_command: Callable[[str, list[str], list[str]], int]) -> int:
    # Python's handler would only set a flag that nothing looks at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if directory := os.environ.pop(PRIVATE, None):
        threading.Thread(target=_end_with_owner, args=[directory], daemon=True).start()
    return run_command(sys.executable, LEADING, sys.argv[1:])


def _end_with_owner(directory: str) -> None:
    """A record lock is held by a process: not by a thread, as the parent-death signal is, and not
    by its forked children, as a pipe is. The kernel gives it up however that process ends."""
    import shutil

    try:
        with open(os.path.join(directory, OWNER_LOCK), "wb") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
    finally:
        shutil.rmtree(directory, ignore_errors=True)
        os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.abspath(__file__)))
    sys.exit(_run(__import__("_native").run_command))
