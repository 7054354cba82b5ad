"""Hurrying, warm-up, preknowledge and collusion in a delivery log."""
