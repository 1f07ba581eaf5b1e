"""One file per output format. Figures arrive computed."""
