"""Item and person parameters from a delivery log."""
