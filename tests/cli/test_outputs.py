import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("quick_defaults")

SAVED = Path(__file__).parent / "selection-format-1.json"
SALES = "select sales.csv -t price -m mutual-info --keep zip"


def test_a_selection_of_format_1_still_opens(shadowsift):
    """Later releases must pass this with the file as it is."""
    shutil.copy(SAVED, "saved.json")
    assert shadowsift("apply saved.json penguins.csv --out reduced.csv").code == 0
    names = ["species", "bill_length_mm", "flipper_length_mm"]
    pd.testing.assert_frame_equal(pd.read_csv("reduced.csv"), pd.read_csv("penguins.csv")[names])


def test_a_new_selection_has_all_that_format_1_has(shadowsift):
    old = json.loads(SAVED.read_text())
    result = shadowsift(f"select penguins.csv -t species -m {old['method']} --json --save new.json")
    assert Path("new.json").read_text() == result.out
    assert {key: type(result.json[key]) for key in old} == {key: type(old[key]) for key in old}
    assert old["features"][0].keys() <= result.json["features"][0].keys()


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", lambda name: pd.read_csv(name, dtype={"zip": str})),
        ("out.tsv.gz", lambda name: pd.read_csv(name, dtype={"zip": str}, sep="\t")),
        ("out.parquet", pd.read_parquet),
        ("out.xlsx", lambda name: pd.read_excel(name, dtype={"zip": str}, engine="calamine")),
    ],
)
def test_out_and_apply_write_every_row_as_it_was(shadowsift, sales, name, read):
    sales["price"] = sales["price"].astype("Int64").mask(sales.index == 7)
    sales.to_csv("sales.csv", index=False)
    assert "Wrote 300 rows and 4 columns" in shadowsift(f"{SALES} --out {name} --save s.json").err
    assert shadowsift(f"apply s.json sales.csv --out again-{name}").code == 0
    expected = sales[["zip", "town", "size", "price"]].astype({"price": float})
    for written in (name, f"again-{name}"):
        pd.testing.assert_frame_equal(read(written), expected)


def test_apply_to_new_rows_without_a_target(shadowsift, sales):
    shadowsift(f"{SALES} --save s.json")
    Path("new.csv").write_text("SIZE,other,town,zip\n50.10,x,Oslo,00007\n")
    code, out, err = shadowsift("apply s.json new.csv --out -")
    assert (code, out) == (0, "SIZE,town,zip\n50.10,Oslo,00007\n")
    assert "without the target 'price'" in err


CODES = "Export 7\nversion;paid;day;y\n" + "".join(
    f"{version};{paid};0{n % 9 + 1}/02/2024;{n % 2}\n"
    for n, (version, paid) in enumerate(zip(["3.1", "3.10"] * 6, ["1.250", "-9"] * 6, strict=True))
)
OPTIONS = "--text version --na=-9 --decimal , --date-order dmy --skip-rows 1 --encoding cp1252"
KEEP_CODES = f"select codes.csv -t y -m variance {OPTIONS} --keep paid --save s.json"


def test_out_and_apply_honour_the_options_of_reading(shadowsift):
    Path("codes.csv").write_text(CODES)
    Path("later.csv").write_text(CODES.partition("\n")[2])
    assert shadowsift(f"{KEEP_CODES} --out out.parquet").code == 0
    written = pd.read_parquet("out.parquet")
    assert written.loc[0].astype(str).tolist() == ["3.1", "1250.0", "2024-02-01", "0"]
    assert (written.loc[1, "version"], written["paid"].count()) == ("3.10", 6)
    for name, has_title in [("codes.csv", True), ("later.csv", False)]:
        err = shadowsift(f"apply s.json {name} --out again.parquet").err
        assert ("--decimal=," in err, "--skip-rows=1" in err) == (True, has_title)
        pd.testing.assert_frame_equal(pd.read_parquet("again.parquet"), written)


def test_apply_does_not_force_a_decimal_comma_on_another_kind_of_file(shadowsift):
    Path("codes.csv").write_text(CODES)
    shadowsift(KEEP_CODES)
    Path("new.csv").write_text("version,paid,day,y\n3.10,1.250,2024-02-01,1\n")
    assert shadowsift("apply s.json new.csv --text y --out out.parquet").code == 0
    first = pd.read_parquet("out.parquet").loc[0]
    assert first[["version", "paid", "y"]].tolist() == ["3.10", 1.25, "1"]


def test_apply_names_every_missing_column(shadowsift, sales):
    shadowsift(f"{SALES} --save s.json")
    Path("new.csv").write_text("town,zipp\nOslo,1\n")
    error = shadowsift("apply s.json new.csv --out out.csv").error
    assert "'zip', 'size'. It has 'zipp'" in error
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a,b\n1,2\n", "not a selection file"),
        ('{"format": 1, "sel', "not a selection file"),
        ('{"format": 2}', "Upgrade"),
        (
            '{"format": 1, "selected": [], "target": "y", "reading": {"options": {"na": 1}}}',
            "damaged",
        ),
        ('{"format": 1, "selected": [1], "target": "y"}', "a list of names"),
    ],
)
def test_a_bad_selection_file(shadowsift, content, words):
    Path("s.json").write_text(content)
    assert words in shadowsift("apply s.json penguins.csv --out out.csv").error


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--out penguins.csv", "replace the input"),
        ("--save ./penguins.csv", "replace the input"),
        ("--report link.csv", "replace the input"),
        ("--out twin.csv", "replace the input"),
        ("--out a.csv --save a.csv", "both name"),
        ("--out nowhere/a.csv", "does not exist"),
        ("--save .", "is a folder"),
        ("--out a.doc", "Cannot tell a format"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(shadowsift, options, words):
    os.symlink("penguins.csv", "link.csv")
    os.link("penguins.csv", "twin.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = shadowsift(f"select penguins.csv -t species {options}")
    assert words in result.error
    assert "Read" not in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_apply_replaces_neither_of_its_inputs(shadowsift):
    shutil.copy(SAVED, "saved.csv")
    for out in ("penguins.csv", "saved.csv"):
        assert "replace the input" in shadowsift(f"apply saved.csv penguins.csv --out {out}").error


def test_a_failed_write_does_not_cost_the_answer(shadowsift, sales, monkeypatch):
    monkeypatch.setattr("shadowsift.files.workbook_writer.MAX_ROWS", 10)
    code, out, err = shadowsift(f"{SALES} --out out.xlsx")
    assert (code, "Selected 3 of 5" in out, "at most 10 rows" in err) == (1, True, True)
    assert sorted(os.listdir()) == ["penguins.csv", "sales.csv"]


def test_the_report_says_how_to_repeat_the_run(shadowsift, sales):
    sales[:40].to_csv("sales.csv", index=False)
    assert shadowsift(f"{SALES} --report page.html").code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert "shadowsift select sales.csv --target price --method mutual-info --keep zip" in page


def test_the_report_has_the_held_out_score_of_compare(shadowsift, sales):
    sales[:100].to_csv("sales.csv", index=False)
    options = "sales.csv -t price -m mutual-info --groups zip --seed 2"
    everything, own = shadowsift(f"compare {options} --json").json["scores"]
    assert shadowsift(f"select {options} --report page.html").code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    figures = f"R² is {own['score']:.3g} with these columns, and {everything['score']:.3g} with all"
    assert page.index(figures) < page.index("<svg")


@pytest.mark.parametrize(
    ("limit", "value", "method", "words"),
    [
        ("MIN_ROWS", 301, "variance", "too few"),
        ("MOST_SECONDS", 0, "l1", "repeat in every fold"),
        ("MIN_ROWS", 50, "variance --groups flat", "group"),
    ],
)
def test_the_report_says_why_it_has_no_held_out_score(
    shadowsift, sales, monkeypatch, limit, value, method, words
):
    monkeypatch.setattr(f"shadowsift.cli.held_out.{limit}", value)
    assert shadowsift(f"select sales.csv -t price -m {method} --report page.html").code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert words in page.partition("The held-out score is left out.")[2].partition("</p>")[0]


def test_a_selection_on_bins_is_repeated_unless_it_was_slow_on_a_large_table(
    shadowsift, sales, monkeypatch
):
    monkeypatch.setattr("shadowsift.cli.held_out.MOST_SECONDS", 0)
    for most_cells, is_left_out in [(1500, False), (1499, True)]:
        monkeypatch.setattr("shadowsift.cli.held_out.MOST_CELLS", most_cells)
        assert shadowsift("select sales.csv -t price -m variance --report page.html").code == 0
        assert ("is left out" in Path("page.html").read_text(encoding="utf-8")) == is_left_out


def test_a_wide_table_of_two_classes_gets_its_auc_in_the_report(shadowsift):
    frame = pd.DataFrame(np.random.default_rng(0).integers(9, size=(1000, 600))).add_prefix("c")
    frame.assign(y=frame["c7"] > 7).to_parquet("wide.parquet")
    assert shadowsift("select wide.parquet -t y -m chi2 --report page.html").code == 0
    assert "ROC AUC is 1 with these columns" in Path("page.html").read_text(encoding="utf-8")


def test_scoring_reaches_the_method_and_the_report(shadowsift, sales):
    command = "select sales.csv -t price --scoring neg_mean_absolute_error"
    result = shadowsift(f"{command} -m minimal --set cv=2 --save s.json")
    assert "Held-out neg mean absolute error: " in result.out
    saved = json.loads(Path("s.json").read_text(encoding="utf-8"))
    assert (saved["selected"], saved["curve_score"]) == (
        ["town", "size"],
        "neg_mean_absolute_error",
    )
    assert -9000 < saved["curve"]["mean_score"][2] < -3000
    assert shadowsift(f"{command} -m variance --report page.html").code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert "neg mean absolute error is" in page
    assert "--scoring neg_mean_absolute_error" in page


def test_a_scoring_that_cannot_be_used_is_named(shadowsift, sales):
    command = "select sales.csv -t price -m variance --scoring"
    assert "Add --report" in shadowsift(f"{command} r2").error
    assert "Did you mean 'r2'" in shadowsift(f"{command} R2 --report page.html").error
    assert "cannot score a regression" in shadowsift(f"{command} roc_auc --report page.html").err


def test_effects_reach_the_terminal_the_json_and_the_report(shadowsift, sales):
    result = shadowsift("select sales.csv -t price --save s.json --report page.html")
    saved = json.loads(Path("s.json").read_text(encoding="utf-8"))
    first = saved["features"][0]
    assert first["effect"].startswith("Mean price")
    assert f"- {first['effect']}" in result.out
    towns = {row["range"]: row["mean"] for row in saved["effects"] if row["feature"] == "town"}
    assert towns == pytest.approx(sales.groupby("town")["price"].mean().to_dict())
    page = Path("page.html").read_text(encoding="utf-8")
    assert (
        page.index("related to price") < page.index("2 columns are enough") < page.index("<article")
    )
