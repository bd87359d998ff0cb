"""What can go wrong. An operation that raises has written nothing, unless its class says otherwise."""

import pickle


class Error(Exception):
    """The base of Hither's exceptions."""


class StartError(Error):
    """A private server did not start."""


class UnreachableError(Error, ConnectionError):
    """No connection was made, so nothing was sent."""


class RefusedError(Error, PermissionError):
    """The server refused the login or the attachment."""


class ServerGoneError(Error, ConnectionError):
    """The server has stopped. Views stay readable."""


class OutcomeUnknownError(Error, ConnectionError):
    """The operation may or may not have taken effect. Repeat it only if twice does no harm."""


class ReplyTimeoutError(OutcomeUnknownError, TimeoutError):
    """A request was sent, and its reply did not come in time."""


class TimedOutError(Error, TimeoutError):
    """A key did not appear in time."""


class CommandError(Error):
    """A command or a function answered with an error."""

    @property
    def code(self) -> str:
        """The reply's first word, such as `ERR` or `WRONGTYPE`."""
        return str(self).partition(" ")[0]


class OutOfMemoryError(CommandError, MemoryError):
    """The tenant is full."""


class BusyError(Error):
    """Another attached process has held up the tenant's writes for seconds."""


class CorruptError(Error):
    """The tenant's memory has been overwritten."""


class UnsavedError(Error):
    """The server has no disk, or it has failed. The text says whether the write was made."""


class ConflictError(Error):
    """This attempt at a transaction cannot go on. Let it pass, and the function is run again."""


class InvalidError(Error, ValueError):
    """An argument cannot be used, or a limit was reached."""


class ClosedError(Error, ValueError):
    """The handle, client, buffer or transaction has ended."""


class NotAnObjectError(Error, pickle.UnpicklingError):
    """The value is not one that `put_object` wrote, or it is damaged."""


class UntrustedObjectError(Error, pickle.UnpicklingError):
    """Loading the object could run code, and the handle is not `trusted`."""


for _class in [value for value in vars().copy().values() if isinstance(value, type)]:
    _class.__module__ = "hither"
