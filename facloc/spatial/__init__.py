"""Points on the plane or the globe, and what is nearest to what. Nothing here knows of facilities."""
