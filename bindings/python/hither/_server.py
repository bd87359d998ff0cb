"""A private server, which ends with the process that started it."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack

from . import _command
from ._errors import InvalidError, StartError

_SOCKET_NAME = "hither.sock"
_PASSWORD_SUFFIX = ".password"
#: `sockaddr_un` holds 107 bytes, and the directory's and the socket's names take some.
_LONGEST_PARENT_BYTES = 75
#: A server with `dir` finishes its files first.
_STOP_SECONDS = 60


def password_beside(socket_path: str) -> str | None:
    """A private server's password, from a directory that only this user can enter. Elsewhere the
    file could be another user's link to any secret, which would then be sent to their socket."""
    try:
        directory = os.lstat(os.path.dirname(socket_path))
        if directory.st_uid != os.geteuid() or directory.st_mode & 0o077:
            return None
        with open(socket_path + _PASSWORD_SUFFIX, encoding="utf-8", newline="") as file:
            return file.read()
    except OSError:
        return None


def _flags(settings: Mapping[str, object]) -> list[str]:
    def text(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)

    given = {name.replace("_", "-"): value for name, value in settings.items() if value is not None}
    return [f"--{name}={text(value)}" for name, value in given.items()]


class Server:
    """It always has a password: its port is open to every user of the machine, and its owner's
    handle trusts whatever is in the store."""

    def __init__(self, password: str | None, settings: Mapping[str, object]) -> None:
        if password == "":
            raise InvalidError("the password cannot be empty; pass None for a random one")
        self.password = password or os.urandom(16).hex()
        self._owner_id = os.getpid()
        self._cleanup = ExitStack()
        try:
            self._start(settings)
        except BaseException:
            self.stop()
            raise

    def _start(self, settings: Mapping[str, object]) -> None:
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_PARENT_BYTES
        directory = tempfile.mkdtemp(prefix="hither-", dir=None if is_short else "/tmp")
        self._cleanup.callback(shutil.rmtree, directory, ignore_errors=True)
        lock = os.open(os.path.join(directory, _command.OWNER_LOCK), os.O_WRONLY | os.O_CREAT)
        self._cleanup.callback(os.close, lock)
        fcntl.lockf(lock, fcntl.LOCK_EX)

        own_socket = os.path.join(directory, _SOCKET_NAME)
        with open(own_socket + _PASSWORD_SUFFIX, "w", encoding="utf-8", newline="") as file:
            file.write(self.password)
        socket = settings.get("socket") or own_socket
        if not isinstance(socket, str | os.PathLike):
            raise TypeError(f"socket must be a path, not {type(socket).__name__}")
        self.socket_path: str = os.path.abspath(socket)
        flags = _flags({**settings, "port": settings.get("port") or 0, "socket": self.socket_path})
        self.address = self._spawn(flags, directory)

    def _spawn(self, flags: list[str], directory: str) -> str:
        """Returns the address on which the server is ready."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HITHER_")}
        # A supervisor would take the server's start and stop for this program's.
        environment.pop("NOTIFY_SOCKET", None)
        environment |= {"HITHER_PASSWORD": self.password, _command.PRIVATE: directory}
        with open(os.path.join(directory, "log"), "a+", errors="replace") as log:
            # In a session of its own, so that Ctrl-C in a terminal or a notebook spares the data.
            process = subprocess.Popen(
                [sys.executable, *_command.LEADING, "serve", *flags],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
            self._cleanup.callback(_end, process)
            self.process_id = process.pid
            assert process.stdout is not None
            with process.stdout:
                for line in process.stdout:
                    if ready := re.search(rb"is ready on (\S+)", line):
                        address = ready[1].decode()
                        return address.replace("0.0.0.0:", "127.0.0.1:").replace("[::]", "[::1]")
            status = process.wait()
            log.seek(0)
            reason = log.read().strip().removeprefix("error: ").split("\n\n")[0]
        raise StartError(f"the server did not start: {reason or f'it ended with status {status}'}")

    def stop(self) -> None:
        """In a forked child, which is not the owner, it does nothing."""
        if os.getpid() == self._owner_id:
            self._cleanup.close()


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
