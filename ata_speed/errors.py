"""Mistakes in the user's input, and where they stand."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

MOST_MISTAKES_SHOWN = 40


@dataclass(frozen=True)
class Origin:
    """A place in the user's files. Rows count from 1, as a spreadsheet shows them."""

    file: str = ""
    sheet: str = ""
    row: int | None = None

    def __str__(self) -> str:
        sheet = self.sheet and f"sheet '{self.sheet}'"
        row = self.row and f"row {self.row}"
        return ", ".join(part for part in (self.file, sheet, row) if part)


class InputError(ValueError):
    """Unusable input. Each message says where, what was found and what to do."""

    def __init__(self, *messages: str, at: Origin | None = None) -> None:
        place = f"{at}: " if at and str(at) else ""
        self.messages = tuple(place + message for message in messages)
        super().__init__(*self.messages)

    def __str__(self) -> str:
        shown = list(self.messages[:MOST_MISTAKES_SHOWN])
        if hidden := len(self.messages) - len(shown):
            shown.append(f"... and {hidden} more.")
        return "\n".join(shown)


class Caution(str):
    """A note that could change how a result is read, and so belongs beside its headline."""


def cautions(notes: Iterable[str]) -> list[str]:
    return [note for note in dict.fromkeys(notes) if isinstance(note, Caution)]


class Mistakes:
    """Collects mistakes, so that the user can mend them all in one go."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str, at: Origin | None = None) -> None:
        self.messages += InputError(message, at=at).messages

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Note an InputError raised in the block and carry on after it."""
        try:
            yield
        except InputError as error:
            self.messages += error.messages

    def raise_any(self) -> None:
        if self.messages:
            raise InputError(*dict.fromkeys(self.messages))
