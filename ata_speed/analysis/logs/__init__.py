"""Delivery logs: who answered what, how well and how fast."""
