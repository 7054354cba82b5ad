"""A spec as labelled linear rows, and the verdict on forms."""
