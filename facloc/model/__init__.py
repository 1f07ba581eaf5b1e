"""What a problem and a solution are."""
