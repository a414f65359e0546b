"""The exceptions that carry the library's messages."""


class Error(RuntimeError):
    """Any failure of the library; as it is, a malformed network or a limit passed."""


class ArgumentError(Error, ValueError):
    """A wrong shape, name or option."""


class FileError(Error, OSError):
    """A file that cannot be read."""


class UnsupportedError(Error):
    """A valid network that irrun cannot run."""


class OutOfMemoryError(Error, MemoryError):
    """Memory or a thread could not be had."""


def error_type(status: int) -> type[Error]:
    """For an irr_status."""
    return {1: ArgumentError, 2: FileError, 4: UnsupportedError, 5: OutOfMemoryError}.get(status, Error)
