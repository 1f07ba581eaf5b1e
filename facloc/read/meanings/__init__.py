"""What a table of cells says: sites, facilities, distances, or features to cluster."""
