"""Reaching every site within a range: set covering and the p-centre problem."""
