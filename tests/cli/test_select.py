import gzip
import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shadowsift as library
from shadowsift.methods import METHODS

PENGUINS = "select penguins.csv --target species"
MADELON_RELEVANT = "28 48 64 105 128 153 241 281 318 336 338 378 433 442 451 453 455 472 475 493"


def test_the_table_goes_to_standard_output_and_the_rest_does_not(shadowsift, sales):
    code, out, err = shadowsift("select sales.csv --target PRICE")
    assert code == 0
    assert out.startswith("Target: price. Task: regression (inferred")
    first, second = (line.split()[:2] for line in out.splitlines()[4:6])
    assert sorted([first, second]) == [["size", "confirmed"], ["town", "confirmed"]]
    assert "Read sales.csv (comma-separated, utf-8): 300 rows, 6 columns" in err


def test_madelon(shadowsift, public_data):
    path = shlex.quote(str(public_data("madelon.parquet")))
    selected = shadowsift(f"select {path} -t label --json").json["selected"]
    relevant = {f"x{number}" for number in MADELON_RELEVANT.split()}
    assert len(relevant & set(selected)) >= 19
    assert len(set(selected) - relevant) <= 1


def test_json_holds_the_librarys_answer(shadowsift):
    document = shadowsift(f"{PENGUINS} --json --seed 3 --set fdr=0.1").json
    X = pd.read_csv("penguins.csv")
    y = X.pop("species")
    selector = library.CalibratedBoruta(fdr=0.1, random_state=3).fit(X, y)
    features = pd.DataFrame(document.pop("features"))
    pd.testing.assert_frame_equal(features, selector.summary(), check_dtype=False)
    assert document.pop("parameters")["fdr"] == 0.1
    for key, by_partner in (("effects", False), ("interactions", True)):
        means = [row["mean"] for row in document.pop(key)]
        assert means == selector.effects(by_partner)["mean"].tolist()
    assert document == {
        "format": 1,
        "method": "calibrated",
        "seed": 3,
        "target": "species",
        "task": "classification",
        "n_rows": 344,
        "dependence": "",
        "reading": {},
        "selected": list(selector.get_feature_names_out()),
    }


def test_the_same_command_gives_the_same_answer(shadowsift):
    assert shadowsift(PENGUINS).out == shadowsift(PENGUINS).out


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.usefixtures("quick_defaults")
def test_every_method(shadowsift, sales, method):
    few = {"stability": "--set n_resamples=10", "permutation": "--set cv=2 --set n_repeats=3"}
    result = shadowsift(
        f"select sales.csv -t price -m {method} {few.get(method, '')} --save s.json"
    )
    assert result.code == 0, result.err
    decisions = dict(line.split()[:2] for line in result.out.splitlines()[4:9])
    assert {decisions["size"], decisions["town"]} <= {"kept", "confirmed"}
    assert decisions["flat"] in ("dropped", "rejected") or method == "correlation"


def test_a_chain_says_which_step_dropped_a_column(shadowsift, sales):
    command = "select sales.csv -t price -m variance,mutual-info,rfe"
    document = shadowsift(f"{command} --set rfe.n_features_to_select=1 --json").json
    steps = {row["feature"]: row["step"] for row in document["features"] if not row["selected"]}
    assert (steps["flat"], steps["noise"]) == ("variance", "mutual-info")
    assert document["parameters"]["rfe"]["n_features_to_select"] == len(document["selected"]) == 1
    assert "step" in shadowsift(command).out.splitlines()[3].split()


def test_stability_takes_a_method_by_name(shadowsift, sales):
    settings = "--set selector=mutual-info --set n_resamples=4"
    document = shadowsift(f"select sales.csv -t price -m stability {settings} --json").json
    assert document["parameters"]["selector"].startswith("MutualInfoFilter")
    assert {"town", "size"} <= set(document["selected"])


def test_ignore_keep_and_task(shadowsift):
    options = "--ignore ISLAND --ignore sex --keep Species --task regression"
    document = shadowsift(f"select penguins.csv -t year {options} --json").json
    assert document["task"] == "regression"
    assert not {"island", "sex"} & {row["feature"] for row in document["features"]}
    assert "species" in document["selected"]


@pytest.mark.filterwarnings("ignore:.*No column was selected")
@pytest.mark.parametrize("grouped", [True, False])
def test_groups_and_time_order_reach_the_selector(shadowsift, grouped):
    random = np.random.default_rng(0)
    steps = random.normal(size=(30, 21)).repeat(10, axis=0) + random.normal(0, 0.05, (300, 21))
    X, y, subject = pd.DataFrame(steps[:, 1:]).add_prefix("x"), steps[:, 0], np.arange(300) // 10
    X.assign(y=y, subject=subject).to_parquet("visits.parquet")
    option = "--groups subject" if grouped else "--time-ordered --ignore subject"
    careful = shadowsift(f"select visits.parquet -t y {option} --json").json
    naive = shadowsift("select visits.parquet -t y --ignore subject --independent-rows --json").json
    selector = library.CalibratedBoruta(random_state=0, time_ordered="auto" if grouped else True)
    selector.fit(X, y, groups=subject if grouped else None)
    assert [row["q_value"] for row in careful["features"]] == list(selector.summary()["q_value"])
    assert len(careful["selected"]) < len(naive["selected"]) / 2


def test_rows_without_a_target_are_left_out_and_counted(shadowsift):
    result = shadowsift("select penguins.csv -t sex --json")
    assert result.json["n_rows"] == 333
    assert "Left out 11 rows with no target, the first on line 5" in result.err


def test_an_empty_selection_is_an_answer_with_one_warning(shadowsift, sales):
    result = shadowsift("select sales.csv -t noise --ignore size --ignore price --json")
    assert result.json["selected"] == []
    assert result.err.count("Warning: ") == 1
    assert "--set min_features=N" in result.err


def test_notes_on_a_leak_an_id_and_a_copy(shadowsift, sales):
    sales.assign(
        tax=sales["price"] * 0.19, order=[f"A{n}" for n in range(300)], area=sales["size"]
    ).to_csv("sales.csv", index=False)
    err = shadowsift("select sales.csv -t price").err
    assert "'tax' predicts the target almost perfectly" in err
    assert "'order' looks like an ID" in err
    assert "'size' and 'area' are duplicates" in err


def test_every_kind_of_input_gives_one_answer(shadowsift, sales, monkeypatch):
    sales = sales.drop(columns="zip")
    sales.to_csv("clean.csv", index=False)
    sales.to_parquet("sales.parquet")
    sales.to_excel("sales.xlsx", sheet_name="data", startrow=2)
    untidy = "Sales of 2024\n\n" + sales.to_csv(sep=";", decimal=",")
    Path("untidy.csv").write_text(untidy, encoding="cp1252")
    piped = gzip.compress(sales.to_csv(sep="\t", index=False).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    expected = shadowsift("select clean.csv -t price --json").json
    for given in [
        "sales.parquet",
        "sales.xlsx --sheet data",
        "untidy.csv",
        "untidy.csv --sep semicolon --decimal , --encoding cp1252 --skip-rows 2",
        "-",
    ]:
        found = shadowsift(f"select {given} -t price --json").json
        assert found | {"reading": {}} == expected, given


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-t speces", "Did you mean 'species'?"),
        ("-t species --ignore sex,year", "one column at a time"),
        ("-t species --keep species", "because it is the target"),
        ("-t species --keep sex --ignore sex", "because it is ignored"),
        ("-t species --groups species", "both the target and the groups"),
        ("-t species --groups sex", "empty in 11 rows, the first on line 5"),
        ("-t species --task regression", "use --task classification"),
        ("-t species -m gredy", "Did you mean 'greedy'?"),
        ("-t species --set fdr", "not NAME=VALUE"),
        ("-t species --set fdr=2", "'fdr'"),
        ("-t species --set fdrr=0.1", "Did you mean 'fdr'?"),
        ("-t species --set random_state=1", "--seed"),
        ("-t species --sep ab", "one character"),
        ("-t species --encoding klingon", "is unknown"),
        ("-t species --sheet 2", "not a workbook"),
    ],
)
def test_a_bad_option_gets_one_line(shadowsift, options, words):
    assert words in shadowsift(f"select penguins.csv {options}").error


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "does not exist"),
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("y\n1\n2\n", "no column to choose from"),
        ("x,y\n1,\n2,\n", "empty in every row"),
        ("x,y\n1,a\n2,a\n", "constant"),
        ("x,y\n1,0.5\n2,inf\n", "'y' contains infinity on line 3"),
        ("x,x,y\n1,2,a\n", "duplicate column name"),
        ("x,y\n1,a\n2,b,c\n3,a\n", "Line 3"),
        ("1,2\n3,4\n", "first row must name the columns"),
    ],
)
def test_a_bad_file_gets_one_line(shadowsift, content, words):
    if content is not None:
        Path("bad.csv").write_text(content)
    assert words in shadowsift("select bad.csv -t y").error


@pytest.mark.parametrize("line", ["selct x", "select x", "select x -t y --sead 1", "apply a b"])
def test_a_malformed_command_points_to_the_help(shadowsift, line):
    code, out, err = shadowsift(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert "--help" in err
