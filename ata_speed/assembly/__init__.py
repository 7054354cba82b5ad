"""Strategy, item order and verified results."""
