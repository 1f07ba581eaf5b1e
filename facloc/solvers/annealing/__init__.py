"""Whole sites within capacities, by simulated annealing. Importing its modules starts numba."""
