"""Assemble exam forms that are alike in content, in difficulty and in how long they take."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `ata-speed --help` does not wait for pandas and numba.
_MODULE_OF = {
    "InputError": "errors",
    "assemble": "api.assemble",
    "AssembleResult": "api.assemble",
    "time_limit": "api.time_limit",
    "TimeLimitResult": "api.time_limit",
    "audit": "api.audit",
    "AuditResult": "api.audit",
    "init": "api.init",
    "convert": "api.convert",
    "calibrate": "api.calibrate",
    "CalibrateResult": "api.calibrate",
    "LogLayout": "analysis.logs.layout",
    "screen": "api.screen",
    "ScreenResult": "api.screen",
    "fairness": "api.fairness",
    "FairnessResult": "api.fairness",
    "simulate": "api.simulate",
    "SimulateResult": "api.simulate",
    "AdaptiveTest": "api.adaptive_test",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("ata-speed")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ata_speed' has no attribute {name!r}")
    return getattr(import_module(f"ata_speed.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
