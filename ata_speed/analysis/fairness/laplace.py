"""The shape of a posterior, found before sampling: its mode, its curvature and its ridge."""

from collections.abc import Callable

import numpy as np

from ata_speed.models.arrays import Floats

LogDensity = Callable[[Floats], tuple[float, Floats]]  # the value and the gradient

RIDGE_STEP = 0.5  # standard deviations
RIDGE_DEPTH = 12.0  # the ridge is followed until the log density has fallen this far


def laplace(density: LogDensity, point: Floats) -> tuple[Floats, Floats]:
    """The mode, by damped Newton steps, and a square root of the covariance there."""
    for _ in range(40):
        root = _covariance_root(density, point)
        start, (point, _) = point, _climb(density, point, root)
        if point is start:
            break
    return point, root


def _covariance_root(density: LogDensity, point: Floats) -> Floats:
    """R such that R R' inverts the curvature, any upward curvature being turned downward."""
    nudge, gradient = 1e-6, density(point)[1]
    hessian = np.array([density(point + step)[1] - gradient for step in nudge * np.eye(len(point))])
    values, vectors = np.linalg.eigh((hessian + hessian.T) / (2 * nudge))
    return vectors / np.sqrt(np.maximum(np.abs(values), 1e-2))


def _climb(density: LogDensity, point: Floats, root: Floats) -> tuple[Floats, float]:
    """A few Newton steps at one curvature. Returns the point and its log density."""
    value, gradient = density(point)
    for _ in range(8):
        step = root @ (gradient @ root)
        if step @ gradient < 0.01:
            break
        step /= max(1, np.abs(step).max())
        for shrink in 0.5 ** np.arange(20):
            trial = density(point + shrink * step)
            if trial[0] > value + 0.25 * shrink * (step @ gradient):
                point, (value, gradient) = point + shrink * step, trial
                break
        else:
            break
    return point, value


class Straightened:
    """A density whose ridge along the last coordinate has had its bend sheared away.

    The shear moves the other coordinates by a function of the last, so its Jacobian is 1.
    """

    def __init__(self, density: LogDensity, mode: Floats, root: Floats) -> None:
        self.density = density
        direction = root[-1] / np.linalg.norm(root[-1])
        along = root @ direction
        across = root - np.outer(along, direction)  # leaves the last coordinate alone
        below, above = (self._follow(mode, sign * RIDGE_STEP * along, across) for sign in (-1, 1))
        ridge = np.array([*below[::-1], mode, *above])
        self.knots = ridge[:, -1]
        self.shifts = ridge - mode - np.outer(self.knots - mode[-1], along / along[-1])
        self.slopes = np.diff(self.shifts, axis=0) / np.diff(self.knots)[:, None]

    def _follow(self, point: Floats, step: Floats, across: Floats) -> list[Floats]:
        floor, ridge = self.density(point)[0] - RIDGE_DEPTH, []
        for _ in range(30):
            top, value = _climb(self.density, point + step, across)
            point, step = top, top - point
            ridge.append(point)
            if value < floor:
                break
        return ridge

    def _shear(self, points: Floats) -> tuple[Floats, Floats]:
        piece = self.knots[1:-1].searchsorted(points[..., -1])
        slope, beyond = self.slopes[piece], points[..., -1] - self.knots[piece]
        return points + self.shifts[piece] + slope * beyond[..., None], slope

    def original(self, points: Floats) -> Floats:
        return self._shear(points)[0]

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        original, slope = self._shear(point)
        value, gradient = self.density(original)
        gradient[-1] += slope @ gradient
        return value, gradient
