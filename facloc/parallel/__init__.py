"""One job for each k, on all cores, with the same result on any number of them."""
