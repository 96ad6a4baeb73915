import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from shadowsift import CalibratedBoruta, ChiSquareFilter, GreedyBoruta, VarianceFilter, compare
from shadowsift.chains import build_selector, fit_selector
from shadowsift.datasets import make_drivers
from shadowsift.methods import METHODS
from shadowsift.report import render_report, write_report
from shadowsift.report.paper import describe_methods
from shadowsift.selection.steps import selection_of

NAMES = {
    "x1": '<script>document.title="run"</script>',
    "x2": '"><img src=x onerror=alert(1)>',
    "x3": r"$\frac{ {{ 7*7 }} $",
    "copy_x1": "</svg></td>]]>--> 가격 цена &amp;",
}
X, y, _ = make_drivers()
X = X.rename(columns=NAMES)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


def code_in(source):
    return html.unescape(re.search("<pre><code>(.*?)</code>", source, re.DOTALL)[1])


@pytest.fixture(scope="module")
def comparison():
    methods = {NAMES["x1"]: "chi2", "column": "variance,l1"}
    return compare(X, y, methods, estimator=LogisticRegression(), cv=3)


@pytest.mark.parametrize("method", ["calibrated", "variance,greedy,l1", "compare"])
def test_the_page_is_self_contained_and_names_stay_text(method, comparison, tmp_path):
    result = comparison if method == "compare" else fit_selector(build_selector(method), X, y)
    given = NAMES["x2"]
    write_report(
        tmp_path / "r.html", result, X, y, title=given, facts={given: given}, command=given
    )
    source = (tmp_path / "r.html").read_text(encoding="utf-8")
    page = Page(source)
    assert set(NAMES.values()) <= set(page.texts)
    assert "img" not in page.tags
    assert page.tags.count("script") == page.tags.count("table") + 1
    assert page.tags.count("svg") == source.count("</svg>") >= 1
    assert not [name for name, _ in page.attributes if name == "src" or name.startswith("on")]
    links = [value for name, value in page.attributes if name.endswith("href")]
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    assert {link.removeprefix("#") for link in links} <= {*ids, "data:,"}
    assert "http" not in source.replace("http-equiv", "")


def test_the_page_gives_its_answers_in_order(tmp_path):
    leaky = X.assign(leak=y, again=y)
    selector = CalibratedBoruta(random_state=0).fit(leaky, y)
    write_report(tmp_path / "r.html", selector, leaky, pd.Series(y, name="fate"))
    source = (tmp_path / "r.html").read_text(encoding="utf-8")
    parts = [
        f"{selector.n_features_} of 22 columns are related to fate.",
        "read <a href",
        "1 column is enough to predict it.",
        "<svg",
        "How the leading columns matter",
        "Columns that say the same",
        "Likely leaks",
        "Duplicate columns",
        "What decided each column",
        "Every column<",
        "false discovery rate of 0.05 [3]",
        "Benjamini Y, Hochberg Y (1995)",
    ]
    places = [source.index(part) for part in parts]
    assert places == sorted(places)


def test_levels_and_targets_stay_text(tmp_path):
    codes = np.arange(400) * 7 % 11 % 4
    frame = pd.DataFrame({"{name}": np.array([*NAMES.values()])[codes]})
    target = pd.Series(np.where(codes > 1, NAMES["x2"], "{0}"), name=NAMES["x1"])
    selector = ChiSquareFilter(time_ordered=False).fit(frame, target)
    write_report(tmp_path / "r.html", selector, frame, target)
    page = Page((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert set(NAMES.values()) <= set(page.texts)
    assert "img" not in page.tags
    assert page.tags.count("script") == 2
    assert selector.selection_.effects is None

    shown = GreedyBoruta(random_state=0).fit(frame, target)._repr_mimebundle_()["text/html"]
    assert "Selected 1 of 1 column." in shown
    assert any(f"with {NAMES['x1']} = {{0}} goes from 0%" in text for text in Page(shown).texts)
    assert "Selected" not in GreedyBoruta()._repr_html_()


def test_the_fewest_columns_need_the_rows_of_the_fit(tmp_path):
    path, groups = tmp_path / "r.html", np.arange(len(X)) % 50
    selector = GreedyBoruta(random_state=0).fit(X, y, groups=groups)
    for options, words in [({}, "The fit had groups."), ({"groups": groups}, "are enough to")]:
        write_report(path, selector, X, y, **options)
        assert words in path.read_text(encoding="utf-8")


@pytest.mark.usefixtures("quick_defaults")
@pytest.mark.parametrize("method", METHODS)
def test_every_method_has_a_paragraph_whose_references_are_listed(method):
    selector = fit_selector(build_selector(method), X.iloc[:200, :4], y[:200])
    parameters = [selector.get_params()]
    text, references = describe_methods(selector.selection_, parameters, None)
    assert len(text.split(". ")) > 1
    assert {*re.findall(r"\[(\w+)\]", text)} == {str(at + 1) for at in range(len(references))}


def test_the_answer_comes_first_and_the_page_is_the_same_each_time():
    selector = ChiSquareFilter(keep=["noise_1"]).fit(X, y)
    source = render_report(selector, command="shadowsift select a.csv")
    assert f"{selector.n_features_} of 20 columns are selected." in source
    assert "Kept on request" in source
    assert code_in(source) == "shadowsift select a.csv"
    assert source == render_report(selector, command="shadowsift select a.csv")


@pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning")
def test_a_chain_that_keeps_nothing():
    chain = fit_selector(build_selector("variance,rfe", {"threshold": 1e9}), X, y)
    assert "None of the 20 columns is selected." in render_report(chain)


def test_a_comparison_on_noise_recommends_nothing():
    noise = np.random.default_rng(0).normal(size=(300, 10))
    result = compare(
        noise, np.arange(300) % 2, ["variance", "chi2"], estimator=LogisticRegression()
    )
    assert "better than a guess" in render_report(result)


def test_the_python_on_the_page_repeats_the_run(comparison):
    chain = build_selector("greedy,rfe", {"greedy.estimator__max_depth": 2}, keep=[NAMES["x2"]])
    source = render_report(fit_selector(chain, X, y), comparison=comparison)
    assert "Does a model do as well without the rest?" in source
    assert "from shadowsift import Forest, GreedyBoruta, RecursiveElimination\n" in code_in(source)
    space = {"X": X, "y": y}
    exec(code_in(source), space)
    assert space["chain"]["greedy"].estimator.max_depth == 2
    np.testing.assert_array_equal(*(selection_of(one).selected for one in (space["chain"], chain)))
    exec(code_in(render_report(comparison)), space)
    pd.testing.assert_frame_equal(space["result"].fold_scores, comparison.fold_scores)


@pytest.mark.parametrize(
    ("selector", "verdict"),
    [
        (ChiSquareFilter(), "about as well or better without the rest"),
        (ChiSquareFilter(n_features_to_select=1), "better with all the columns"),
    ],
)
def test_a_comparison_of_one_method_adds_a_verdict_to_its_own_page(selector, verdict):
    source = render_report(compare(X, y, selector, estimator=LogisticRegression(), cv=3))
    assert source.index("of 20 columns") < source.index(verdict) < source.index("p-value")
    assert "compare(X, y" in code_in(source)


def test_a_run_without_a_seed_says_so():
    assert "no fixed" in render_report(GreedyBoruta().fit(X, y))


def test_a_failure_leaves_the_old_page(tmp_path):
    path = tmp_path / "r.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="not fitted"):
        write_report(path, ChiSquareFilter())
    with pytest.raises(ValueError, match="both X and y"):
        write_report(path, ChiSquareFilter().fit(X, y), X)
    with pytest.raises(ValueError, match="fitted on 20"):
        write_report(path, ChiSquareFilter().fit(X, y), X.iloc[:, :5], y)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


# The report runs in a frame, under its own security policy, and this page uses it as a reader does.
READER = """<iframe src="r.html" width="1000" onload="read(this.contentDocument)"></iframe>
<pre></pre>
<script>function read(page) {
  const names = () => [...page.querySelectorAll("tbody tr")].map((row) => row.cells[0].textContent);
  const buttons = [...page.querySelectorAll("button")];
  const click = (text) => buttons.find((b) => b.textContent == text).click();
  const seen = {title: page.title, first: names()};
  click("Show more"); seen.more = names();
  click("score"); seen.rising = names();
  click("score"); seen.falling = names();
  click("column"); seen.by_name = names();
  const search = page.querySelector("input");
  search.value = "<SCRIPT>"; search.dispatchEvent(new Event("input"));
  seen.found = names(); seen.status = page.querySelector("[role=status]").textContent;
  document.querySelector("iframe").width = 360;  // a phone
  seen.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
  seen.picture = page.querySelector("figure").getBoundingClientRect().width;
  document.querySelector("pre").textContent = JSON.stringify(seen);
}</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on PATH")
def test_sorting_and_searching_in_a_browser(tmp_path):
    # Variances from 1e-12 to 1e12 sort wrongly as text; the last column is carried as JSON.
    names = [f"c{number}" for number in range(599)] + [NAMES["x1"]]
    frame = pd.DataFrame(np.outer([-1, 1], np.logspace(6, -6, 600)), columns=names)
    write_report(tmp_path / "r.html", VarianceFilter().fit(frame), title="Variances")
    (tmp_path / "reader.html").write_text(READER)
    flags = [
        "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
        "--disable-background-networking", "--disable-component-update",
        "--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom",
    ]  # fmt: skip
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [shutil.which("chromium"), *flags, (tmp_path / "reader.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))
    assert seen["title"] == "Variances"
    assert seen["first"] == names[:500]
    assert seen["more"] == seen["falling"] == seen["rising"][::-1] == names
    assert seen["by_name"] == [names[-1], *names[:-1]]
    assert (seen["found"], seen["status"]) == ([names[-1]], "1 matching")
    assert seen["overflow"] == 0
    assert 300 < seen["picture"] < 360
