"""Pack Natural Earth's 1:50m coasts and borders (public domain) for the maps.

Usage: python tools/pack_borders.py countries-50m.json
The TopoJSON file is in the world-atlas package on npm.
"""

import json
import sys
from pathlib import Path

import numpy as np

topology = json.loads(Path(sys.argv[1]).read_text())
scale, shift = (np.array(topology["transform"][key]) for key in ("scale", "translate"))
lines = [np.round((np.cumsum(arc, axis=0) * scale + shift) * 100).astype(int) for arc in topology["arcs"]]
# Hundredths of a degree, each as a step from the last; int16 wraps around and back again exactly.
steps = np.diff(np.vstack(lines), axis=0, prepend=0).T.astype(np.int16)
target = Path(__file__).parents[1] / "facloc/render/assets/borders.npz"
np.savez_compressed(target, steps=steps, lengths=np.array([len(line) for line in lines], np.int32))
