"""Ability and completion gaps between groups, from the point at which each person stopped."""
