"""Who serves whom, for facilities that are given."""
