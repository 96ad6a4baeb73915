"""The examples in the docs and in docstrings run, and links lead somewhere."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import shadowsift
from shadowsift.cli.process import run

ROOT = Path(__file__).parent.parent
every_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


@every_page
@pytest.mark.usefixtures("quick_defaults")
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        assert language in ("python", "sh", "text", "json")
        if "sksurv" in code:
            pytest.importorskip("sksurv")
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        for line in re.findall(r"^shadowsift (.*)", code, re.M) if language == "sh" else []:
            assert run(shlex.split(line, comments=True)) == 0, line


@every_page
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", sorted({*shadowsift.__all__} - {"datasets", "SelectionWarning"}))
def test_docstring(name):
    text = getattr(shadowsift, name).__doc__
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, "", 0))
    assert result.attempted
    assert not result.failed
