"""The validated, immutable bank and spec, and how they are read and written."""
