"""The exceptions and the warning that carry the library's messages."""


class Error(RuntimeError):
    """Any failure of the library; as it is, a malformed network."""


class ArgumentError(Error, ValueError):
    """A wrong shape, value, name or option."""


class FileError(Error, OSError):
    """A file that cannot be read, or has changed since it was opened."""


class UnsupportedError(Error):
    """A valid network that irrun cannot run."""


class OutOfMemoryError(Error, MemoryError):
    """Memory or a thread could not be had."""


class LimitError(Error):
    """A limit was passed; the message names it."""


class CancelledError(Error):
    """The run was cancelled."""


class NetworkWarning(UserWarning):
    """Something in a network's files is suspicious, but not wrong."""


def error_type(status: int) -> type[Error]:
    """For an irr_status."""
    types = {
        1: ArgumentError,
        2: FileError,
        4: UnsupportedError,
        5: OutOfMemoryError,
        6: LimitError,
        7: CancelledError,
    }
    return types.get(status, Error)
