"""Choosing k places from a cost matrix: the p-median problem and its relatives."""
