"""The table of cells that formats make and meanings use: its header, its words and its numbers."""
