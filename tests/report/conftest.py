from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from ata_speed.api.result import Result
from ata_speed.report.document import Document, Section, Table


@dataclass(frozen=True, eq=False)
class Toy(Result):
    """The least result that writes every kind of file. Without items it has no forms.csv."""

    command = "toy"
    file_names = ("forms.csv",)
    items: tuple[str, ...] = ("A",)

    def _details(self):
        return {"items": self.items, "bound": np.float64("inf"), "risk": np.array([np.nan, 0.5])}

    def _files(self):
        return {"forms.csv": pd.DataFrame({"item": self.items})} if self.items else {}

    def _document(self):
        table = Table(pd.DataFrame({"item": self.items}), sheet="forms")
        return Document("Toy", f"Holds {self.items}", sections=[Section("Items", [table])])


@pytest.fixture
def toy():
    return Toy
