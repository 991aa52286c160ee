"""Write docs/constants.md from the source: python tests/helpers/constants_reference.py"""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "constants.md"
SECTIONS = {
    "Preprocessing": ["segment/preprocessing"],
    "The network's labels": ["features/deep", "segment/deep"],
    "The states": ["segment/states", "segment/pipeline"],
    "The segments' fits": ["features/fitting"],
}
# These set the memory, a numerical precision, the training or the range of an option.
# They are not tuned on the default path.
EXCLUDED_NAME = re.compile(r"BATCH|CHUNK|_CELL_COUNT|DIFFERENCE_STEP|^NO_|^UNSHIFTED|^Z_95")
EXCLUDED_FILE = re.compile(r"training|limits|methods|options")
INTRODUCTION = """# Tuned constants

Every named number that shapes a result of the default method, with its reason. Batch sizes and the steps of finite
differences are left out. The priors of the states are in [model.py](../segment/states/model.py), and the training
ranges in [The deep method](deep.md#training-data). Most values were chosen on simulations, with the benchmark suites
in view.

`python tests/helpers/constants_reference.py` writes this page from the source.
"""


def list_constants(path):
    """Yield the name, the value and the comment of each constant that is a number or a tuple of numbers."""
    source = path.read_text("utf-8")
    lines = source.splitlines()
    for node in ast.parse(source).body:
        if not (isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)):
            continue
        name, value = node.targets[0].id, ast.unparse(node.value)
        if name.isupper() and re.fullmatch(r"[-+\d.e(), /*]+", value) and not EXCLUDED_NAME.search(name):
            comment = lines[node.end_lineno - 1].partition("  # ")[2]
            index = node.lineno - 2
            while lines[index].startswith("# "):
                comment = f"{lines[index][2:]} {comment}"
                index -= 1
            yield name, value, comment.strip()


def list_sections():
    """Yield each section's title, and its constants with their files."""
    for title, directories in SECTIONS.items():
        paths = [path for directory in directories for path in sorted((ROOT / directory).glob("*.py"))]
        paths = [path for path in paths if not EXCLUDED_FILE.search(path.name)]
        yield title, [(path, *constant) for path in paths for constant in list_constants(path)]


def render_constants():
    lines = [INTRODUCTION]
    for title, constants in list_sections():
        lines += [f"## {title}\n", "| constant | value | reason |", "|---|---|---|"]
        for path, name, value, comment in constants:
            reason = comment.replace("|", r"\|")
            lines.append(f"| [{name}](../{path.relative_to(ROOT).as_posix()}) | {value} | {reason} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render_constants(), "utf-8")
