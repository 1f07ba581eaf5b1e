import ast
import graphlib
import subprocess
import sys
from collections import Counter

from conftest import ROOT, WAREHOUSES

from facloc.model.proofs import Infeasibility

LAYERS = [
    "version",
    "memory",
    "process",
    "errors",
    "records",
    "arrays",
    "spatial",
    "gazetteer",
    "model",
    "solvers",
    "words",
    "values",
    "settings",
]
LAYERS += ["parallel", "roads", "read", "results", "study", "render", "cli"]
SOURCES = {path: ast.parse(path.read_text()) for path in (ROOT / "facloc").rglob("*.py")}


def test_imports_point_only_at_earlier_layers():
    backwards = []
    for path, tree in SOURCES.items():
        layer = path.relative_to(ROOT).with_suffix("").parts[1]
        for node in ast.walk(tree) if not layer.startswith("__") else []:
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                targets = [(prefix + alias.name).split(".") for alias in node.names]
                backwards += [
                    (path.name, t) for t in targets if t[0] == "facloc" and LAYERS.index(t[1]) > LAYERS.index(layer)
                ]
    assert backwards == []


def test_no_modules_import_each_other():
    """A cycle fails only when entered at the wrong end, as a worker may."""
    graph = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): {
            node.module
            for node in tree.body
            if isinstance(node, ast.ImportFrom) and not node.module.endswith(f".{path.parent.name}")
        }
        for path, tree in SOURCES.items()
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(graph)


def test_the_main_job_imports_no_heavy_library():
    script = f"""import sys
from facloc.cli.main import main
main(["solve", {str(WAREHOUSES)!r}, "-k", "3", "--format", "csv"])
print(sorted({{"scipy", "numba", "matplotlib", "highspy", "jinja2", "python_calamine"}} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.endswith("\n[]\n")


def test_only_bounding_code_makes_proofs():
    kinds = {"LowerBound", *(kind.__name__ for kind in Infeasibility.__subclasses__())}
    makers = {
        "bounds" if path.parent.name == "bounds" else path.stem
        for path, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in kinds
    }
    assert makers == {"bounds", "selection", "p_centre"}


SOLVER_LAYERS = [
    "effort",
    "cost_matrix",
    "highs",
    "milp",
    "scoring",
    "assignment",
    "compiled",
    "annealing",
    "evaluation",
    "continuous",
]
SOLVER_LAYERS += [
    "relaxation",
    "discrete",
    "covering",
    "location_allocation",
    "bounds",
    "methods",
    "solve",
    "extension",
]


def test_solver_packages_import_one_way():
    solvers = ROOT / "facloc" / "solvers"
    for path, tree in SOURCES.items():
        for node in ast.walk(tree) if solvers in path.parents else []:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("facloc.solvers."):
                own, target = path.relative_to(solvers).with_suffix("").parts[0], node.module.split(".")[2]
                assert SOLVER_LAYERS.index(target) <= SOLVER_LAYERS.index(own), (path.name, node.module)


def test_no_folder_is_crowded():
    assert max(Counter(path.parent for path in SOURCES if path.stem != "__init__").values()) <= 15
