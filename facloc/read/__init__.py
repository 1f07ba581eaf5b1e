"""Files, frames and arrays in; checked tables and problems out."""
