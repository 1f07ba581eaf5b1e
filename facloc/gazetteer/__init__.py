"""Postcodes, towns and land, from tables inside the package. Nothing here uses a network."""
