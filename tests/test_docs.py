"""The manual's examples run, its links resolve, and it covers every public name."""

import doctest
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from typer.testing import CliRunner

import mistwood
from mistwood.cli import app

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL]
ASSUMES_A_MODEL = ROOT / "docs" / "model-file.md"
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def examples(page: Path, language: str) -> list[str]:
    """A page's code blocks, each padded so that a traceback gives its line on the page."""
    text = read(page)
    blocks = [block for block in FENCE.finditer(text) if block[1] == language]
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def links(page: Path) -> list[str]:
    """The targets of a page's links within the project."""
    targets = re.findall(r"\]\(([^)\s]+)\)", FENCE.sub("", read(page)))
    return [target for target in targets if "://" not in target]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)$", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"\]\(.*?\)|[^\w\- ]", "", text).lower().replace(" ", "-") for text in headings}


def modules_with_examples() -> list[str]:
    source = ROOT / "src"
    paths = [path for path in sorted(source.rglob("*.py")) if ">>> " in read(path)]
    return [".".join(path.relative_to(source).with_suffix("").parts) for path in paths]


@pytest.fixture
def in_a_clone(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Work in an empty folder that has the example tables."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("in_a_clone")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page, "python")],
    ids=lambda page: page.name,
)
def test_python_examples_run_in_order(page: Path) -> None:
    plt.switch_backend("agg")
    names: dict[str, object] = {"__name__": "__main__"}
    if page == ASSUMES_A_MODEL:
        model = mistwood.RLID3Classifier().fit([["sun"], ["rain"]], ["walk", "read"])
        names = {"mistwood": mistwood, "model": model}
    for example in examples(page, "python"):
        exec(compile(example, page, "exec"), names)
    plt.close("all")


@pytest.mark.usefixtures("in_a_clone")
def test_the_quick_start_commands_run() -> None:
    lines = "".join(examples(README, "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("mistwood ")]
    assert commands
    for command in commands:
        result = CliRunner().invoke(app, command[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("module", modules_with_examples())
def test_docstring_examples_hold(module: str) -> None:
    failed, attempted = doctest.testmod(import_module(module), verbose=False)
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page: Path) -> None:
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page() -> None:
    assert {f"docs/{page.name}" for page in MANUAL} <= set(links(README))


def test_the_api_page_has_every_public_name() -> None:
    listed = set(re.findall(r"`([\w.]+)", read(ROOT / "docs" / "api.md")))
    assert {*mistwood.__all__, *(f"plot.{name}" for name in mistwood.plot.__all__)} <= listed
