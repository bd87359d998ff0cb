"""What several test files share."""

import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager


def eventually(condition, what="the condition"):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


@contextmanager
def python(source, *arguments):
    """Runs a script in a fresh interpreter meanwhile."""
    command = [sys.executable, "-u", "-c", "import hither, sys\n" + textwrap.dedent(source)]
    with subprocess.Popen(
        [*command, *map(str, arguments)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def info(handle, name):
    lines = handle.command("INFO", "everything").splitlines()
    return next(line.partition(":")[2] for line in lines if line.startswith(f"{name}:"))


def lies_in(address, view):
    """Whether `address` is inside the bytes of `view`."""
    import numpy

    start = numpy.frombuffer(view, "u1").ctypes.data
    return start <= address < start + len(view)


def state(process_id):
    """`S` while it sleeps, and `Z` once it has ended."""
    try:
        with open(f"/proc/{process_id}/stat") as file:
            return file.read().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"
