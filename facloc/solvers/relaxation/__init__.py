"""The Lagrangian relaxation that counts every constraint. Importing any module here starts numba."""
