"""GeoJSON points, with their properties as columns."""

import json
import re
from dataclasses import replace

from facloc.errors import InputError
from facloc.read.cells.projections import is_projected
from facloc.read.cells.table import Table
from facloc.read.cells.vocabulary import ROLES, plain_name
from facloc.read.formats.frames import read_frame


def read_geojson(text: bytes, label: str, decimal: str | None) -> Table:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{label}, line {error.lineno}: not valid JSON ({error.msg}); export it again.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{label}: nested too deeply, or a number too long, to be GeoJSON points.") from None
    if isinstance(document, dict) and {"durations", "distances"} & set(document):
        raise InputError(f"{label}: an OSRM response holds no ids. Save its table as CSV, with ids down and across.")
    features = document.get("features", [document]) if isinstance(document, dict) else None
    if not isinstance(features, list) or not all(isinstance(item, dict) and "geometry" in item for item in features):
        raise InputError(f"{label}: not GeoJSON; expected a FeatureCollection of points.")
    system = re.search(r"EPSG\W+(\d{1,9})\b", str(document.get("crs")))
    east, north = ("x", "y") if system and is_projected(int(system[1])) else ("lon", "lat")
    replaced = {name for axis in (east, north, "lat", "lon") for name in ROLES[axis].names}
    rows = []
    for number, feature in enumerate(features, 1):
        shape, properties = (
            feature["geometry"] or {"type": "Point", "coordinates": ["", ""]},
            feature.get("properties"),
        )
        position = shape.get("coordinates") if isinstance(shape, dict) and shape.get("type") == "Point" else None
        if not isinstance(position, list) or len(position) < 2:
            raise InputError(f"{label}, feature {number}: not a point; export the features' centroids instead.")
        row = ({"id": feature["id"]} if "id" in feature else {}) | (properties if isinstance(properties, dict) else {})
        # The geometry says where the feature is, unless the properties show it to be plain x and y.
        if [row.get("x"), row.get("y")] != position[:2] or "facloc" not in document:
            row = {key: value for key, value in row.items() if plain_name(key) not in replaced}
            row |= {east: position[0], north: position[1]}
        rows.append(row)
    return replace(read_frame(rows, label, decimal, ()), row_word="feature")
