"""The best forms of a run, and what has been proved about them."""

from ata_speed.models.arrays import Forms
from ata_speed.problem.checks import SLACK
from ata_speed.problem.verdict import Verdict, judge
from ata_speed.solvers.outcome import Outcome, Proof, ranking
from ata_speed.spec.model import Aim, Spec


class Incumbent:
    """Takes candidates from any source, and believes none that the verdict does not pass."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        aims = {target.aim for target in spec.targets}
        self.optimizes = bool(aims & {Aim.MAXIMIZE, Aim.MINIMIZE})
        self._sign = -1.0 if Aim.MAXIMIZE in aims else 1.0
        self.verdict: Verdict | None = None
        self.latest: Forms | None = None  # the last candidate, valid or not
        self.bound: float | None = None
        self.failure = ""
        self._claimed_infeasible = False
        self._proved = False

    def offer(self, forms: Forms | None) -> Verdict | None:
        """The verdict on the forms, if they meet every rule."""
        if forms is None or forms is self.latest:
            return None
        self.latest = forms
        verdict = judge(self.spec, forms)
        if not verdict.rules_met:
            return None
        if self.verdict is None or self._rank(verdict) < self._rank(self.verdict):
            self.verdict = verdict
        return verdict

    def learn(self, outcome: Outcome) -> None:
        """Take in a solver's answer on the whole problem."""
        verdict = self.offer(outcome.forms)
        self.failure = outcome.failure or self.failure
        self._claimed_infeasible |= outcome.proof is Proof.INFEASIBLE
        if outcome.proof is Proof.OPTIMAL and verdict:
            self._proved = True
        if outcome.bound is not None:
            known = (outcome.bound,) if self.bound is None else (outcome.bound, self.bound)
            self.bound = max(known, key=lambda bound: self._sign * bound)

    @property
    def passed(self) -> bool:
        return self.verdict is not None and self.verdict.matched

    @property
    def infeasible(self) -> bool:
        """With an objective, targets are requirements; forms that meet all disprove a claim."""
        return self._claimed_infeasible and not (self.passed if self.optimizes else self.verdict)

    @property
    def optimal(self) -> bool:
        """Whether a solver proved that nothing ranks better, or the bound is reached."""
        if self.verdict is None:
            return False
        reached = self.gap <= 1e-9 and self.verdict.shortfall <= SLACK
        return self._proved or reached

    @property
    def value(self) -> float:
        """The objective or else the deviation, oriented so that less is better."""
        if self.verdict is None or (self.optimizes and not self.passed):
            return float("inf")
        objective = self.verdict.objective
        return self.verdict.deviation if objective is None else self._sign * objective

    @property
    def gap(self) -> float:
        """How far the value is from its bound, as a fraction of the bound."""
        if self.bound is None:
            return float("inf")
        return (self.value - self._sign * self.bound) / max(abs(self.bound), 1e-9)

    def describe(self) -> str:
        if self.verdict is None:
            return "Looking for forms that meet every rule"
        if self.optimizes and self.passed:
            bound = "" if self.bound is None else f" (bound {self.bound:.5g})"
            return f"Best value so far {self.verdict.objective:.5g}{bound}"
        return f"Rules met; largest deviation so far {self.verdict.deviation:.3g} (1 is a match)"

    def _rank(self, verdict: Verdict) -> tuple[float, ...]:
        return ranking(verdict.deviation, self._sign * (verdict.objective or 0), verdict.shortfall)
