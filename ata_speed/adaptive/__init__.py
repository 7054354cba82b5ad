"""Shadow-test adaptive testing on the assembly rows."""
