"""The output folder: one run at a time, inputs untouched, all files replaced or none."""

import errno
import json
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ata_speed.errors import InputError

LOCK = ".ata-speed.lock"
STAGE = ".ata-speed-staging"
SPEC_SHEETS = {"settings.csv", "blueprint.csv", "targets.csv"}


class OutputError(InputError):
    """The results cannot be written where they were asked for."""


@dataclass(frozen=True)
class OutputFolder:
    """A folder in which `command` may write the files called `names`."""

    path: Path
    command: str
    names: Collection[str]

    @contextmanager
    def reserve(self, inputs: Iterable[Path]) -> Iterator[None]:
        """Refuse now whatever would stop `write` later, and keep other runs out meanwhile."""
        with ExitStack() as stack:
            with self._explained():
                if self.path.is_file():
                    raise OutputError(f"{self.path} is a file. Name a folder with --out.")
                self.refuse_inputs(list(inputs))
                self._refuse_spec_folder()
                missing = [path for path in (self.path, *self.path.parents) if not path.exists()]
                stack.callback(_remove_if_empty, missing)
                self.path.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self.path).close()
                stack.enter_context(FileLock(self.path / LOCK, timeout=0))
                self._refuse_locked_files()
            yield

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace the folder's results, in the order given. The folder must be reserved."""
        stage = self.path / STAGE
        shutil.rmtree(stage, ignore_errors=True)  # left by a run that was killed
        try:
            with self._explained():
                self._stage(files, stage)
            try:
                with self._explained():
                    self._refuse_locked_files()
                    self._swap_in(list(files), stage)
            except OutputError as error:  # a long run is not lost to a workbook opened meanwhile
                with suppress(OSError):
                    rescued = self._unused_folder("unsaved", time.time())
                    self._stage(files, stage)
                    (stage / "new").rename(rescued)
                    raise OutputError(f"{error} This run's files are in {rescued}.") from error
                raise
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def _existing(self) -> list[Path]:
        return [self.path / name for name in self.names if (self.path / name).exists()]

    def _stage(self, files: Mapping[str, bytes], stage: Path) -> None:
        (stage / "new").mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            with (stage / "new" / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())

    def _swap_in(self, names: list[str], stage: Path) -> None:
        earlier, old = self._existing(), stage / "old"
        old.mkdir()
        for path in earlier:
            shutil.copy2(path, old / path.name)
        # Files that this run does not make must not pass for its own, nor be lost. Nor may
        # those that another command put here, or that the user put here or edited.
        stale = [path for path in earlier if path.name not in names]
        keep_earlier = stale or (earlier and (not self._holds_own_results() or self._edited()))
        touched: list[str] = []
        try:
            for path in stale:
                path.unlink()
                touched.append(path.name)
            for name in names:
                (stage / "new" / name).replace(self.path / name)
                touched.append(name)
            if keep_earlier:
                kept = self._unused_folder("earlier", (old / earlier[0].name).stat().st_mtime)
                old.rename(kept)
                logging.getLogger("ata_speed").info("The earlier files are kept in %s.", kept)
        except BaseException:
            for name in touched:
                if (old / name).exists():
                    (old / name).replace(self.path / name)
                else:
                    (self.path / name).unlink()
            raise

    def _unused_folder(self, prefix: str, when: float) -> Path:
        path = self.path / f"{prefix}-{time.strftime('%Y-%m-%d-%H%M%S', time.localtime(when))}"
        return self._unused_folder(prefix, when + 1) if path.exists() else path

    def refuse_inputs(self, inputs: Collection[Path]) -> None:
        for path in self._existing():
            if any(Path(source).exists() and path.samefile(source) for source in inputs):
                raise OutputError(
                    f"{path} is an input, and the results would overwrite it. "
                    "Choose another folder with --out."
                )

    def _refuse_spec_folder(self) -> None:
        """A CSV file put beside a spec's sheets would be read as one of them."""
        if not any(name.endswith(".csv") for name in self.names):
            return
        sheets = SPEC_SHEETS.intersection(path.name.lower() for path in self.path.glob("*"))
        if sheets and not (SPEC_SHEETS.intersection(self.names) and self._holds_own_results()):
            raise OutputError(
                f"{self.path} holds a spec ({min(sheets)}), and the results would change it. "
                "Choose another folder with --out."
            )

    def _holds_own_results(self) -> bool:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads((self.path / "result.json").read_bytes())["command"] == self.command
        return False

    def _edited(self) -> bool:
        """A run writes result.json last, so a file newer than that has been saved since."""
        written = (self.path / "result.json").stat().st_mtime_ns
        return any(path.stat().st_mtime_ns > written for path in self._existing())

    def _refuse_locked_files(self) -> None:
        for path in self._existing():
            # Excel and LibreOffice mark an open file with one of these.
            for marker in (f"~${path.name}", f".~lock.{path.name}#"):
                if (self.path / marker).exists():
                    raise OutputError(
                        f"{path} is open in a spreadsheet program. Close it (or, if it is not "
                        f"open, delete {marker} beside it), or choose another folder with --out."
                    )
            path.open("r+b").close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise OutputError(
                f"Another run is writing to {self.path}. "
                "Wait for it to end, or choose another folder with --out."
            ) from None
        except OSError as error:
            named = Path(str(error.filename2 or error.filename))
            is_result = named.name in self.names and named.parent == self.path
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                remedy = "Free some space"
            else:
                remedy = "Close it if it is open" if is_result else "Check its name and permissions"
            raise OutputError(
                f"Cannot write to {named if is_result else self.path}: {error.strerror or error}. "
                f"{remedy}, or choose another folder with --out. Earlier results are unchanged."
            ) from error


def _remove_if_empty(folders: list[Path]) -> None:
    """A run that wrote nothing leaves no new folder behind."""
    with suppress(OSError):
        for folder in folders:
            if [path.name for path in folder.iterdir()] == [LOCK]:
                (folder / LOCK).unlink()
            folder.rmdir()
