"""Settings that only the command line may make, since they belong to the whole process."""

import gc
import os

owned = False


def take_over() -> None:
    """Call before numpy is imported."""
    global owned
    owned = True
    # Imports make many objects and no garbage, and facloc divides its work among cores itself.
    gc.set_threshold(200_000)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
