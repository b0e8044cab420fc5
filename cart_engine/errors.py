"""What the engine raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data, a setting or a selector is at fault. The message names the cause."""


class ArtifactError(InputError):
    """The bytes are not a whole, sound model of a format that this release reads."""


class TrainingNote(UserWarning):
    """One of a new model's `notes`: something that its user should know."""


class Cancelled(Exception):
    """The training was stopped through its monitor."""


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """Return a sentence that offers the nearest known name, or nothing if none is near."""
    spellings = {str(other).casefold(): other for other in known}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.65)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
