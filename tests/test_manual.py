"""The manual's examples run, and its links lead somewhere.

A page's `python` blocks, and the `ata-speed` lines of its `sh` blocks, run in order in a scratch
folder. A command must end with status 0, unless a comment after it says `# exit status 1`.
"""

import gzip
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import ata_speed
from ata_speed.cli.app import COMMANDS, exit_status

ROOT = Path(__file__).resolve().parents[1]
DATA = ("banks", "specs", "examples")
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *(page for folder in ("docs", *DATA) for page in sorted((ROOT / folder).rglob("*.md"))),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def steps(page):
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield language, text
        elif language == "sh":
            lines = text.replace("\\\n", " ").splitlines()
            yield from ((language, line) for line in lines if line.startswith("ata-speed "))


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    for folder in DATA:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=name_of)
def test_a_pages_examples_run(page, scratch):
    names = {"__name__": "__main__"}
    for language, text in steps(page):
        if language == "python":
            exec(compile(text, name_of(page), "exec"), names)
        else:
            expected = int(stated[1]) if (stated := re.search(r"# exit status (\d)", text)) else 0
            assert exit_status(shlex.split(text, comments=True)[1:]) == expected, text


def test_the_example_script_assembles_three_forms(scratch):
    names = runpy.run_path("examples/assemble_forms.py", run_name="__main__")
    assert names["result"].status == "matched"
    assert names["result"].forms.groupby("form").size().tolist() == [40, 40, 40]


@pytest.mark.parametrize(
    ("script", "made"),
    [
        ("make_delivery_log.py", "examples/delivery_log.csv.gz"),
        ("make_timed_responses.py", "examples/timed_responses.csv"),
        ("make_examples.py", "banks/mathematics.csv"),
    ],
)
def test_example_data_can_be_made_again(script, made, scratch, monkeypatch):
    def shape(path):  # other releases of numpy may draw other numbers
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return content.splitlines()[0], len(content.splitlines())

    (scratch / made).unlink()
    monkeypatch.setattr("sys.argv", [script])
    runpy.run_path(str(scratch / "examples" / script), run_name="__main__")
    assert shape(scratch / made) == shape(ROOT / made)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in anchors, f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if name_of(page) not in readme] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_a_function_and_every_option_is_in_the_manual(command, capsys):
    assert callable(getattr(ata_speed, command.replace("-", "_")))
    assert exit_status([command, *["testdesign"] * (command == "convert"), "--help"]) == 0
    manual = "".join(prose(ROOT / f"docs/{name}.md") for name in (command, "commands", "logs"))
    options = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
    assert "--json" in options
    assert options - set(re.findall(r"--[\w-]+", manual)) == set()
