"""Remake the README's table and map from the examples."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def facloc(*arguments):
    command = [sys.executable, "-m", "facloc", *arguments]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, encoding="utf-8").stdout


table = facloc("solve", "-s", "examples/scenario.yaml")
readme = ROOT / "README.md"
text = re.sub(r"(?s)```text\n.*?```", lambda _: f"```text\n{table}```", readme.read_text("utf-8"), count=1)
readme.write_text(text, "utf-8")
facloc("solve", "-s", "examples/national.yaml", "-k", "6", "7", "--plot", "docs/national.png")
