import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from shadowsift import Boruta, CalibratedBoruta, MutualInfoFilter, compare


@pytest.fixture
def outcomes(cohort, target):
    X, rng = cohort
    y = pd.DataFrame(
        {
            "weight": target("regression", X["age"] + X["gene0"], rng),
            "ill": np.where(target("classification", X["gene0"] + X["gene1"], rng), "yes", "no"),
            "colour": rng.choice(list("rgb"), len(X)),
        }
    )
    return X, y.mask(rng.random(y.shape) < 0.2)


def test_the_summary_says_to_which_targets_a_column_matters(outcomes, calibrated):
    summary, found = calibrated(*outcomes, given="age")
    assert found == {"gene0", "gene1"}
    assert summary["targets"][["gene0", "gene1"]].tolist() == ["weight, ill", "ill"]
    assert summary["reason"]["gene1"] == "for ill: the target changes with it"


def test_the_targets_share_one_rate(cohort, calibrated):
    X, rng = cohort
    y = X["gene0"].to_numpy() + 3 * rng.normal(size=len(X))
    beside_noise = np.column_stack([y, rng.normal(size=(len(X), 9))])
    alone, among = (calibrated(X, own)[0]["p_value"]["gene0"] for own in (y, beside_noise))
    assert among == pytest.approx(10 * alone, rel=0.1, abs=0)


def test_a_gap_leaves_the_row_out_of_that_target_alone(cohort, calibrated):
    X, rng = cohort
    y = pd.DataFrame({"a": rng.normal(size=len(X)), "b": X["gene1"] + rng.normal(size=len(X))})
    y.loc[X["gene0"] > 0, "a"] = np.nan
    assert calibrated(X, y)[1] == {"gene1"}


def test_labels_in_any_container(cohort, calibrated):
    X, rng = cohort
    labels = rng.random((len(X), 7)) < 0.2
    labels[:, 5] = X["gene1"] + rng.normal(size=len(X)) > 1
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(labels, [f"y{at}" for at in range(7)])
    for y in (labels, sparse.csr_array(labels), labels.tolist(), frame):
        summary, found = calibrated(X, y)
        assert (found, summary["targets"]["gene1"]) == ({"gene1"}, "y5")


def test_what_cannot_take_several_targets_says_so(outcomes):
    X, y = outcomes
    for kind in (Boruta, MutualInfoFilter):
        refusal = f"{kind.__name__} cannot take several targets.*'survival'"
        with pytest.raises(ValueError, match=refusal):
            kind().fit(X, y)
    with pytest.raises(ValueError, match="for each target in turn"):
        compare(X, y)
    for column, message in [(np.nan, "'odd' is empty in every row"), (1, "'odd' is constant")]:
        with pytest.raises(ValueError, match=message):
            CalibratedBoruta().fit(X, y.assign(odd=column))
