"""Readers for the OR-Library files: each gives site demands, a (sites, places) matrix, and the rest."""

import numpy as np
from scipy.sparse.csgraph import shortest_path


def pmed(path):
    tokens = np.array(path.read_text().split(), int)
    count, _, k = tokens[:3]
    edges = np.zeros((count, count))
    for first, second, length in tokens[3:].reshape(-1, 3):
        edges[first - 1, second - 1] = edges[second - 1, first - 1] = length
    return np.ones(count), shortest_path(edges, directed=False), int(k)


def pmedcap(path):
    tokens = np.array(path.read_text().split(), float)
    _, optimum, _, k, capacity = tokens[:5]
    rows = tokens[5:].reshape(-1, 4)
    lengths = np.floor(np.linalg.norm(rows[:, None, 1:3] - rows[:, 1:3], axis=2))
    return rows[:, 3], lengths / rows[:, 3, None], int(k), capacity, optimum


def cap(path):
    tokens = np.array(path.read_text().split(), float)
    places = int(tokens[0])
    capacity, plant_cost = tokens[2 : 2 + 2 * places].reshape(-1, 2).T
    rows = tokens[2 + 2 * places :].reshape(-1, places + 1)
    return rows[:, 0], rows[:, 1:] / rows[:, :1], capacity, plant_cost
