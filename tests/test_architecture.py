import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_imports_point_only_up_the_documented_list():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"), re.MULTILINE)
    level = {name: place for place, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    backward = []
    for file in (ROOT / "src" / "sparsegic").glob("*/*.py"):
        for node in ast.parse(file.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("sparsegic."):
                imported = node.module.split(".")[1]
                backward += [(file.name, imported)] * (level.get(imported, -1) > level[file.parent.name])
    assert backward == []
