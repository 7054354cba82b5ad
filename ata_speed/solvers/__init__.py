"""From linear rows to candidate forms. Nothing here sees a spec."""
