import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(file.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "src" / "sparsegic").rglob("*.py")
}


def imports_of(module):
    """The package's own modules, also those imported inside functions or for types alone."""
    nodes = (node for node in ast.walk(ast.parse(FILES[module].read_bytes())) if isinstance(node, ast.ImportFrom))
    named = ((node.module, f"{node.module}.{alias.name}") for node in nodes for alias in node.names)
    return {inner if inner in FILES else outer for outer, inner in named if outer in FILES}


def test_imports_point_only_up_the_documented_list():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"), re.MULTILINE)
    level = {name: place for place, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    pairs = [(module, other) for module in FILES if module.count(".") >= 2 for other in imports_of(module)]
    assert [pair for pair in pairs if level.get(pair[1].split(".")[1], -1) > level[pair[0].split(".")[1]]] == []


def test_no_modules_import_each_other_in_a_circle():
    order = TopologicalSorter({module: imports_of(module) for module in FILES}).static_order()
    assert set(order) == set(FILES)
