"""The scripts that facloc is timed against: CSV in, JSON out, written as their users would.

Usage: python peers.py METHOD FILE K... Prints the positions found for each k.
"""

import json
import sys

import numpy as np
import pandas as pd


def sklearn(points, demand, k, starts):
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=starts, random_state=0).fit(points, sample_weight=demand).cluster_centers_


def medians(points, demand, k):
    """Ten k-means starts, then alternating assignment and Weiszfeld's geometric medians."""
    from sklearn.metrics import pairwise_distances_argmin

    centres, labels = sklearn(points, demand, k, 10), None
    weights = np.ones(len(points)) if demand is None else demand
    for _ in range(100):
        before, labels = labels, pairwise_distances_argmin(points, centres)
        if before is not None and (before == labels).all():
            break
        for _ in range(10):
            pull = weights / np.maximum(np.linalg.norm(points - centres[labels], axis=1), 1e-12)
            sums = np.array([np.bincount(labels, pull * axis, k) for axis in points.T])
            centres = (sums / np.maximum(np.bincount(labels, pull, k), 1e-300)).T
    return centres


def bkmeans(points, demand, k):
    from bkmeans import BKMeans

    return BKMeans(n_clusters=k, random_state=0).fit(points).cluster_centers_


def faiss(points, demand, k):
    import faiss

    model = faiss.Kmeans(points.shape[1], k, seed=0, min_points_per_centroid=1)
    model.train(np.ascontiguousarray(points, "float32"), weights=None if demand is None else demand.astype("float32"))
    # Like the others, it then assigns every row, which any figure on the rows needs.
    model.assign(np.ascontiguousarray(points, "float32"))
    return model.centroids


def constrained(points, demand, k):
    from k_means_constrained import KMeansConstrained

    model = KMeansConstrained(k, size_max=int(1.1 * len(points) / k), random_state=0).fit(points)
    return model.labels_[None]


def spopt(matrix, demand, k):
    import pulp
    from spopt.locate import PMedian

    model = PMedian.from_cost_matrix(matrix, np.ones(len(matrix)), k).solve(pulp.HiGHS(msg=False))
    return np.array([[j for j, opened in enumerate(model.fac_vars) if opened.value() > 0.5]])


def fasterpam(matrix, demand, k):
    import kmedoids

    return kmedoids.fasterpam(matrix, k, random_state=0).medoids[None]


METHODS = {
    "sklearn1": lambda *given: sklearn(*given, 1),
    "sklearn10": lambda *given: sklearn(*given, 10),
    **{method.__name__: method for method in (medians, bkmeans, faiss, constrained, spopt, fasterpam)},
}

if __name__ == "__main__":
    method, path, *counts = sys.argv[1:]
    table = pd.read_csv(path)
    demand = table["demand"].to_numpy(float) if "demand" in table else None
    globe = "lat" in table
    if globe:
        lat, lon = np.radians(table[["lat", "lon"]].to_numpy().T)
        points = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    else:
        points = np.ascontiguousarray(table.drop(columns=["id", "demand"], errors="ignore").to_numpy(float))
    answers = {}
    for k in counts:
        found = METHODS[method](points, demand, int(k))
        if globe:
            x, y, z = found.T
            found = np.degrees(np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], axis=1))
        answers[k] = found.tolist()
    print(json.dumps(answers))
