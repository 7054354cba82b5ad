"""Workbooks, CSV files and DataFrames as cells that remember their sheet and row."""
