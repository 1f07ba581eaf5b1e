"""Plain functions on arrays. Nothing here reads, prints or looks at a clock."""
