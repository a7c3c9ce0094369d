"""The docs' examples run, and print the output shown after them, where "..." stands for any text.

Python runs unless it is marked "not run". Commands run if they show output. The others need the
reader's files or the network, so only their options are checked, as are the keys of a config.
"""

import doctest
import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from wordfactor.cli import main
from wordfactor.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(
    r"(?<!<!-- not run -->\n)^```(python|sh|cron|toml)\n(.*?)^```\n(?:\n```output\n(.*?)^```)?",
    re.M | re.S,
)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def commands_in(script):
    """The arguments of each `wordfactor` command, up to a comment or a redirection."""
    command = r"(?:^|&& |; |{ |\.poll )wordfactor ([^#>|;\n]*)"
    lines = re.findall(command, script.replace("\\\n", ""), re.M)
    return [shlex.split(line) for line in lines]


def parse(arguments):
    command = main
    while isinstance(command, click.Group):
        name, *arguments = arguments
        command = command.get_command(None, name)
    command.make_context(name, arguments)


def run(arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    print(result.output)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": __name__}
    for language, code, shown in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            try:
                exec(compile(code, page.name, "exec"), namespace)
            except ImportError as error:
                if 'pip install ".[' not in str(error):
                    raise
                pytest.skip(str(error))
        elif language == "toml":
            Path("example.toml").write_text(code, encoding="utf-8")
            load_config("example.toml")
            if "tutorial" in page.name:  # Its commands read the file that it shows.
                Path("example.toml").replace("wordfactor.toml")
        else:
            for arguments in commands_in(code):
                (run if shown else parse)(arguments)
        printed = capsys.readouterr().out
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert not shown or doctest.OutputChecker().check_output(shown, printed, flags), printed


@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")), ids=name_of)
def test_links_lead_somewhere(page):
    """`make docs` checks the links of the pages under docs/."""
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_menu_has_every_page():
    listed = re.findall(r"[\w/-]+\.md", (ROOT / "mkdocs.yml").read_text(encoding="utf-8"))
    assert {f"docs/{page}" for page in listed} == set(map(name_of, ROOT.glob("docs/**/*.md")))
