"""Failures that the carrier is told about."""

import errno
import logging

log = logging.getLogger(__name__)


class NestError(Exception):
    """A failure whose message is fit to show: it names the cause and the next step."""


class Cancelled(NestError):
    def __init__(self) -> None:
        super().__init__("Stopped.")


DISK_FULL = "The disk is full. Free some space, then try again."


def explain(error: BaseException) -> str:
    """One message for any failure. An unforeseen one is logged."""
    if isinstance(error, NestError):
        return str(error)
    log.error("Unexpected failure", exc_info=error)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return DISK_FULL
    if isinstance(error, OSError) and error.filename:
        return f"Could not use {error.filename}: {error.strerror}."
    return (
        f"Something unexpected went wrong ({type(error).__name__}). Try again; if it keeps "
        "happening, the log in the companion's folder has the details."
    )
