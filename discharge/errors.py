"""Errors that a user can put right, and a way to report the rest without patient data."""

import traceback
from pathlib import Path


class InputError(ValueError):
    """Bad input or settings. The message names the cause and the remedy, and no patient."""


class RunError(RuntimeError):
    """A run failed for a reason other than its input. The message holds no patient."""


def describe_safely(error: BaseException) -> str:
    """Say what failed and where. A library's own message may quote patient rows, so it stays out."""
    if isinstance(error, InputError | RunError):
        return str(error)
    name = type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        name = f"{name} ({error.strerror})"
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(__file__).parent)
    ours = [frame for frame in frames if frame.filename.startswith(package)]
    places = dict.fromkeys(
        f"{Path(frame.filename).name}:{frame.lineno}" for frame in ours[-1:] + frames[-1:]
    )
    return f"{name} at {', '.join(places)}" if places else name
