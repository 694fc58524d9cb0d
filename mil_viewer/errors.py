"""Errors whose message is one sentence, fit to show to the user as it stands."""


class MilViewerError(Exception):
    """An input cannot be used; the message names it and the cause."""


class SlideError(MilViewerError):
    """A slide cannot be opened, read or analysed."""


class ScaleNeededError(SlideError):
    """Analysis needs the slide's micrometres per pixel, and nothing gives them."""


class ReadError(SlideError):
    """Part of an open slide cannot be read, perhaps only for now."""


class ReviewError(MilViewerError):
    """A saved review is damaged, or from a newer version."""


class ModelError(MilViewerError):
    """A model cannot be found, loaded or run."""


class EncoderError(ModelError):
    """An encoder's weights cannot be had, or do not load."""


class DownloadNeededError(EncoderError):
    """A model's encoder is published, and nobody has asked for it to be downloaded."""


class ConsentNeededError(EncoderError):
    """A model or its encoder is a program, and the user has not agreed to run it."""


class CancelledError(Exception):
    """Work stopped because its owner asked it to."""


def describe(error: BaseException) -> str:
    """Return the sentence to show for an error, whether we raised it or the system did."""
    if isinstance(error, MilViewerError):
        return str(error)
    if isinstance(error, TimeoutError) and not error.strerror:  # A lock that was not released.
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    return f"Unexpected {type(error).__name__}: {error}"
