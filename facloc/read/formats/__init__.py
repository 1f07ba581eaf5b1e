"""Bytes, or data in memory, to a table of cells: one module for each format."""
