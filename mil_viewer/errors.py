"""Errors whose message is one sentence, fit to show to the user as it stands."""


class MilViewerError(Exception):
    """An input cannot be used; the message names it and the cause."""


class SlideError(MilViewerError):
    """A slide cannot be opened, read or analysed."""


class ScaleNeededError(SlideError):
    """Analysis needs the slide's micrometres per pixel, and nothing gives them."""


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
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"Unexpected {type(error).__name__}: {error}"
