"""The user's own distances, wide (a column per place) or long (a row per pair)."""

from facloc.read.meanings.matrix.grid import MOST_PAIRS
from facloc.read.meanings.matrix.reading import Matrix, read_matrix

__all__ = ["MOST_PAIRS", "Matrix", "read_matrix"]
