"""The saved state of a live test. Users keep these, so new fields need a new version."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np

from ata_speed.adaptive.pool import Pool
from ata_speed.errors import InputError

FORMAT = "ata-speed adaptive test"
VERSION = 1


@dataclass(frozen=True)
class Answer:
    """`seconds_used` is the clock after it."""

    item: str
    score: int | None
    seconds: float | None
    reading_seconds: float | None
    seconds_used: float


@dataclass(frozen=True)
class SavedTest:
    """Estimates are not stored; they follow from the answers."""

    fingerprints: dict[str, str]
    design: str
    risk: float
    group: str | None
    seed: int
    ineligible: list[str]
    answers: list[Answer]
    shadow_test: list[str]
    next_item: str | None
    cannot_fit: bool

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> "SavedTest":
        try:
            fields = json.loads(text)
        except (ValueError, TypeError, RecursionError):
            fields = None
        if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
            raise InputError("this is not a saved adaptive test. Give the text from to_json().")
        if (version := fields.pop("version", None)) != VERSION:
            raise InputError(
                f"the test was saved in version {version} of the format, and this ata-speed "
                f"reads version {VERSION}. Resume it with the ata-speed that saved it, or a newer."
            )
        fields["answers"] = [Answer(**answer) for answer in fields["answers"]]
        return cls(**fields)


@lru_cache(maxsize=8)
def fingerprints(pool: Pool) -> dict[str, str]:
    """Of all that the choice of items depends on, but not of other columns or of file names."""
    bank, responses, spec = pool.bank, pool.responses, pool.spec
    times = [bank.times.q, bank.times.log_variance, bank.times.phi] if bank.times else []
    models = [responses.slope, responses.steps, responses.guessing, responses.graded]
    rules = [
        part
        for rule in spec.rules
        for part in (rule.shape.name, rule.units, rule.values, [rule.low, rule.high, rule.weight])
    ]
    groups = [
        (g.speed_mean, g.speed_sd, g.limit_multiplier, g.max_out_of_time) for g in spec.groups
    ]
    return {
        "bank": _digest(
            json.dumps(bank.ids), *models, *times, bank.scored, bank.set_of, bank.enemies
        ),
        "blueprint": _digest(*rules),
        "time limit, groups or correlation": _digest([pool.limit, pool.correlation], groups),
    }


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            content = part.encode()
        else:
            # Single precision, since the last digit of exp() differs between machines.
            content = np.nan_to_num(np.asarray(part, "<f4"), nan=-1e30).astype("<f4").tobytes()
        digest.update(len(content).to_bytes(8, "little") + content)
    return digest.hexdigest()[:32]
