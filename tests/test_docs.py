"""The docs' code runs, and what they name exists."""

import re
import shlex

import pytest
from constants_reference import list_sections, render_constants
from samples import ROOT, experiment, write_table

from diffmodes.cli.main import build_parser

PAGES = {
    path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
TEXTS = {name: path.read_text("utf-8") for name, path in PAGES.items()}


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if "```python" in text])
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "tracks.csv", experiment())
    exec("\n".join(re.findall(r"```python\n(.*?)```", TEXTS[page], re.DOTALL)), {})
    assert all((tmp_path / name).exists() for name in re.findall(r"pictures/(lesson-.*png)", TEXTS[page]))


@pytest.mark.parametrize("page", PAGES)
def test_links_and_linked_functions_exist(page):
    for label, target in re.findall(r"\[([^\]]*)\]\((?!http)([^)#]+)[^)]*\)", TEXTS[page]):
        assert (path := PAGES[page].parent / target).exists(), target
        if name := re.fullmatch(r"`(\w+)`", label) if path.suffix == ".py" else None:
            assert f"def {name[1]}(" in path.read_text("utf-8"), label


@pytest.mark.parametrize("page", PAGES)
def test_linked_headings_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", TEXTS[page]):
        text = (PAGES[page].parent / target).read_text("utf-8") if target else TEXTS[page]
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_numbered_equation_is_listed():
    dosset, wagner = TEXTS["equations.md"].split("## Wagner")
    for text, count in ((dosset, 8), (wagner, 24)):
        assert set(map(int, re.findall(r"^\| (\d+) \|.*`test_\w+`", text, re.MULTILINE))) == set(range(1, count + 1))


def test_the_table_of_constants_is_current_and_gives_each_a_reason():
    is_up_to_date = TEXTS["constants.md"] == render_constants()
    assert is_up_to_date, "run: python tests/helpers/constants_reference.py"
    assert [name for _, constants in list_sections() for _, name, _, reason in constants if not reason] == []


def test_every_equation_that_the_code_cites_is_listed():
    sources = [path for directory in ("segment", "features") for path in (ROOT / directory).rglob("*.py")]
    cited = {name for path in sources for name in re.findall(r"Eq ([SPF]\d+)", path.read_text("utf-8"))}
    listed = set(re.findall(r"^\| ([SPF]\d+) \|", TEXTS["equations.md"], re.MULTILINE))
    assert len(cited) > 20
    assert cited <= listed


def test_the_tests_that_the_equations_name_exist():
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", TEXTS["equations.md"]))
    assert named <= set(re.findall(r"def (test_\w+)", sources))


def test_the_commands_shown_are_accepted():
    commands = re.findall(
        r"^diffmodes ((?:segment|demo|simulate|train|figures)\b.*)", "\n".join(TEXTS.values()), re.MULTILINE
    )
    assert len([build_parser().parse_args(shlex.split(command, comments=True)) for command in commands]) > 5
