"""Each directory imports only from the layers below it, no import is cyclic, and Matplotlib loads only to draw."""

import ast
import graphlib
import subprocess
import sys

import pytest
from samples import ROOT

BASE_LAYERS = {"bpnn", "forest", "sim", "features"}
PLOTTING = {"matplotlib", "PIL"}
ALLOWED_IMPORTS = {layer: {"numpy"} for layer in BASE_LAYERS} | {
    "segment": BASE_LAYERS | {"numpy"},
    "figures": BASE_LAYERS | PLOTTING | {"numpy", "segment"},
    "api": BASE_LAYERS | PLOTTING | {"numpy", "segment", "figures", "openpyxl", "scipy"},
}


def get_module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    parts = parts[1:] if parts[0] == "api" else parts
    return ".".join(["diffmodes", *parts]).removesuffix(".__init__")


SOURCE_PATHS = {get_module_name(path): path for layer in ALLOWED_IMPORTS for path in (ROOT / layer).rglob("*.py")}
SYNTAX_TREES = {module: ast.parse(path.read_text("utf-8")) for module, path in SOURCE_PATHS.items()}


def list_imports(module):
    """Return the modules that `module` imports, lazy imports included."""
    imported = set()
    for node in ast.walk(SYNTAX_TREES[module]):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                imported.add(submodule if submodule in SOURCE_PATHS else node.module)
    return imported


def get_layer(module):
    """Return the top-level directory of one of our modules, or the package of another's."""
    return SOURCE_PATHS[module].relative_to(ROOT).parts[0] if module in SOURCE_PATHS else module.partition(".")[0]


@pytest.mark.parametrize("layer", sorted(ALLOWED_IMPORTS))
def test_imports_follow_the_layers(layer):
    modules = [module for module in SOURCE_PATHS if get_layer(module) == layer]
    imported_layers = {get_layer(imported) for module in modules for imported in list_imports(module)}
    assert "numpy" in imported_layers
    assert imported_layers - sys.stdlib_module_names - {layer} <= ALLOWED_IMPORTS[layer]


def is_core(module):
    """Return whether a module is at the top level of one of the five inner directories, or in segment/models."""
    directory = SOURCE_PATHS[module].relative_to(ROOT).parent.as_posix()
    return directory in BASE_LAYERS | {"segment", "segment/models"}


def test_the_core_imports_no_extension():
    core_modules = set(filter(is_core, SOURCE_PATHS))
    assert "diffmodes.segment.dosset" in core_modules
    for module in core_modules:
        assert list_imports(module) & set(SOURCE_PATHS) <= core_modules, module


def test_no_import_is_cyclic():
    graph = {module: list_imports(module) & set(SOURCE_PATHS) for module in SOURCE_PATHS}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises CycleError, which lists the cycle
    assert order.index("diffmodes.bpnn.deep.autodiff") < order.index("diffmodes.cli.main")


def test_imports_are_at_module_level():
    for module, tree in SYNTAX_TREES.items():
        imports = {node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)}
        assert imports <= set(tree.body), f"{module} should use `lazy import` at module level"


def test_every_package_is_installed():
    declared = set((ROOT / "setup.cfg").read_text("utf-8").split())
    packages = {get_module_name(path.with_name("__init__.py")) for path in SOURCE_PATHS.values()}
    assert packages <= declared


def test_importing_the_package_does_not_load_numpy():
    code = "import sys, diffmodes.cli.main; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-P", "-c", code], check=True)


def test_an_analysis_without_pictures_does_not_load_matplotlib(tmp_path):
    (tmp_path / "a.csv").write_text("frame,x,y\n0,0,0\n1,1,0\n")
    code = "import sys; from diffmodes.cli.main import main; sys.exit(main() or 'matplotlib' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "segment", "a.csv", "-o", "out", "--no-report"], cwd=tmp_path, check=True
    )
