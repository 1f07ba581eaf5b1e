"""Whole methods, each a search followed by its bound. `solve.method_for` chooses among them."""
