"""What the results of all commands have in common.

A job subclasses `Result` and is written like this::

    @dataclass(frozen=True, eq=False)
    class ScreenResult(Result):
        command = "screen"
        file_names = ("persons.csv", "pairs.csv")
        screening: Screening

        def _details(self): return {"speeded": self.screening.speeded}
        def _document(self): return screen_document(self.screening)
        def _files(self): return {"persons.csv": self.persons, "pairs.csv": self.pairs}

    def screen(log, *, out=None):
        inputs = input_files(log)
        with ScreenResult.saving(out, inputs) as save:
            return save(ScreenResult(long_work(log), inputs=inputs))
"""

from __future__ import annotations

import hashlib
import html
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

import ata_speed
from ata_speed.api.output import OutputFolder
from ata_speed.report.charts import figure
from ata_speed.report.document import Document, Table
from ata_speed.report.strict_json import plain
from ata_speed.report.terminal import key_figure_lines, render_summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Folder = str | os.PathLike[str]


def input_files(*sources: object) -> tuple[Path, ...]:
    """Those of a job's arguments that are paths, rather than DataFrames or None."""
    return tuple(Path(source) for source in sources if isinstance(source, str | os.PathLike))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """The outcome of a command, as text, JSON, DataFrames, figures or a folder of files."""

    command: ClassVar[str]
    file_names: ClassVar[tuple[str, ...]] = ()  # every name that `_files` can give

    inputs: tuple[Path, ...] = ()
    seed: int | None = None
    input_hashes: dict[str, str] = field(init=False, default_factory=dict)

    def __init_subclass__(cls) -> None:
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]  # or @dataclass writes one

    def __post_init__(self) -> None:
        # Taken now: by the time a notebook saves the result, the files may have been edited.
        for path in filter(Path.is_file, map(Path, self.inputs)):
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self.input_hashes[os.path.normpath(path)] = digest

    @abstractmethod
    def _details(self) -> Mapping[str, Any]:
        """The job's own keys of the JSON object; arrays, DataFrames and NaN are welcome."""

    @abstractmethod
    def _document(self) -> Document:
        """The report."""

    def _files(self) -> Mapping[str, pd.DataFrame | bytes]:
        """Files for programs, by name; a DataFrame is written as CSV."""
        return {}

    def _summary(self) -> Sequence[str | Table]:
        """What the terminal shows under the report's headline and lead."""
        return [key_figure_lines(self.document)]

    @property
    def exit_status(self) -> int:
        """0 when everything asked for is met, 1 when something is not."""
        return 0

    @cached_property
    def document(self) -> Document:
        return self._document()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The sheets of the workbook, by name."""
        return {table.sheet: table.frame for table in self.document.worksheets}

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The report's charts as matplotlib figures, by name."""
        return {chart.name: figure(chart) for chart in self.document.charts}

    def summary(self) -> str:
        return render_summary(self.document, self._summary())

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        return plain({"command": self.command, **self._details(), **self._about()})

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_html(self) -> str:
        """The content of report.html."""
        from ata_speed.report.page import render_page

        return render_page(self.document, self._about(), f"{self.command}.xlsx")

    def save(self, folder: Folder) -> Self:
        """Write the report, the workbook, result.json and the job's own files."""
        with self.saving(folder, self.inputs) as save:
            return save(self)

    @classmethod
    @contextmanager
    def saving(cls, out: Folder | None, inputs: Iterable[Path]) -> Iterator[Callable[[Self], Self]]:
        """Check and hold a folder during long work. Yields a function that saves a result in it.

        With `out` None, that function writes nothing.
        """
        if out is None:
            yield lambda result: result
            return
        names = (*cls.file_names, f"{cls.command}.xlsx", "report.html", "result.json")
        folder = OutputFolder(Path(out).expanduser(), cls.command, names)

        def save(result: Self) -> Self:
            folder.refuse_inputs(result.inputs)  # the work may have read more than was foreseen
            folder.write(result._contents())
            return result

        with folder.reserve(inputs):
            yield save

    def _contents(self) -> dict[str, bytes]:
        from ata_speed.report.workbook import render_workbook

        files = {
            name: content if isinstance(content, bytes) else content.to_csv(index=False).encode()
            for name, content in self._files().items()
        }
        if self.document.worksheets:
            files[f"{self.command}.xlsx"] = render_workbook(self.document)
        files["report.html"] = self.to_html().encode(errors="replace")
        files["result.json"] = f"{self.to_json()}\n".encode()  # last: it vouches for the others
        return files

    def _about(self) -> dict[str, Any]:
        return {"version": ata_speed.__version__, "seed": self.seed, "inputs": self.input_hashes}

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.to_html())}" title="{self.command} report" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )
