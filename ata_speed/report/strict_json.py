"""Results as values that every JSON parser accepts."""

import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd


def plain(value: Any) -> Any:
    """Built-in types only: a DataFrame becomes a list of rows, and NaN or infinity None.

    >>> plain({"bounds": np.array([1.5, np.inf]), "rows": pd.DataFrame({"n": [2]})})
    {'bounds': [1.5, None], 'rows': [{'n': 2}]}
    """
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, PurePath):
        return str(value)
    return None if value is pd.NA else value
