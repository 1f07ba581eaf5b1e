"""Which count wins: the search over k, and how far its answer holds."""
