"""The site: the README, the manual, and an API reference from the docstrings.

sphinx-build -W docs site
"""

import shutil
from pathlib import Path

import shadowsift

project, release = "shadowsift", shadowsift.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
# Only the front page needs MyST's directives, and a code host should not take it for Markdown.
source_suffix = {".md": "markdown", ".myst": "markdown", ".rst": "restructuredtext"}
exclude_patterns = templates_path = ["templates"]
myst_heading_anchors = 3
smartquotes_action = "D"  # dashes only, so that "auto" can be pasted

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = html_copy_source = False

default_role = "py:obj"  # `name` in a docstring is code, and a link if it is documented
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_google_docstring = napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"
autosummary_ignore_module_all = False
autosummary_imported_members = True
autosummary_context = {
    "top_level": shadowsift.__all__,
    "of_chains": ["build_selector", "fit_selector", "summarize"],
}

# These pages are generated. That of a name which has gone would fail the build.
shutil.rmtree(Path(__file__).parent / "api", ignore_errors=True)


def link_shared_parameters(app, what, name, thing, options, lines):
    """`Selector` is not among the names of the package, where a short name is looked for."""
    lines[:] = [line.replace("`Selector`", "`~shadowsift.selector.Selector`") for line in lines]


def skip_tuple_fields(app, what, name, thing, skip, options):
    """The signature lists them, and their own docstrings give only their positions."""
    return str(thing.__doc__).startswith("Alias for field number") or None


def setup(app):
    app.connect("autodoc-skip-member", skip_tuple_fields)
    app.connect("autodoc-process-docstring", link_shared_parameters)
