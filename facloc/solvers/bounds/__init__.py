"""Lower bounds and proofs of infeasibility. Nothing here changes a solution."""
