"""Moving facilities under constraints, with the sites reassigned after each move."""
