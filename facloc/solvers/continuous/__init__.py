"""Placement anywhere without constraints: k-means, the multi-source Weber problem and their relatives."""
