"""What the engine raises."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Self


class InputError(ValueError):
    """The data, a setting or a selector is at fault. The message names the cause.

    For programs, `code` names the kind of fault, and `setting` the one that is wrong or would settle the matter.
    `column` and `row` say where in the table it lies. Rows count from 1, as they do in messages.
    """

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        setting: str | None = None,
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code or (
            "bad_value" if row else "bad_setting" if setting else "bad_column" if column else "bad_input"
        )
        self.setting, self.column, self.row = setting, column, None if row is None else int(row)

    def within(self, setting: str) -> Self:
        """Return this error again, saying that it lies in the table that `setting` gives."""
        return type(self)(f"In `{setting}`: {self}", code=self.code, setting=setting, column=self.column, row=self.row)


class ArtifactError(InputError):
    """The bytes are not a whole, sound model of a format that this release reads."""


class TrainingNote(UserWarning):
    """One of a new model's `notes`: something that its user should know."""


class Cancelled(Exception):
    """The training was stopped through its monitor."""


def misfit(setting: str, message: str) -> InputError:
    """Make the error for a setting that does not apply."""
    return InputError(message, code="does_not_apply", setting=setting)


def check_choice(setting: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        message = f"{setting} must be one of {', '.join(choices)}, not {value!r:.80}.{did_you_mean(value, choices)}"
        raise InputError(message, setting=setting)


def check_size(size: int, limit: int, unit: str, what: str) -> None:
    """Refuse a subtree that is too large for `what`, a drawing or an export."""
    if size > limit:
        advice = "Choose a smaller subtree, with max_leaves for example."
        message = f"{what} holds at most {limit:,} {unit}, and this subtree needs more. {advice}"
        raise InputError(message, code="too_large", setting="max_leaves")


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """Return a sentence that offers the nearest known name, or nothing if none is near."""
    spellings = {str(other).casefold(): other for other in known}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.65)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
