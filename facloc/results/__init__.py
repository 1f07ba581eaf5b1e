"""What the public calls return, how it is made from solutions, and how it is read back."""
