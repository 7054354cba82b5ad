"""Turn the input files of the R package TestDesign into a spec."""
