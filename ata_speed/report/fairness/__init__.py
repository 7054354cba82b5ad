"""The report of `fairness`."""

from ata_speed.report.fairness.sections import fairness_document, fairness_summary

__all__ = ["fairness_document", "fairness_summary"]
