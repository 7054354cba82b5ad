"""Time limits, audits, calibration, screening and fairness."""
