"""Every selector on one table whose answer is known, and then some of them side by side.

python examples/toolbox.py
"""

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from shadowsift import PermutationImportance, TreeImportance, compare
from shadowsift.chains import build_selector, summarize
from shadowsift.datasets import make_drivers
from shadowsift.methods import METHODS

# x1, x2 and x3 drive the target. copy_* and mix_* are built from them; noise_* is unrelated.
X, y, _ = make_drivers()

methods = {name: name for name in METHODS}
methods["chain"] = build_selector(
    "variance,mutual-info,rfe", {"mutual-info.n_features_to_select": 0.5}
)
result = compare(X, y, methods, estimator=LogisticRegression(), cv=3)


def heading(title):
    print(f"\n{title}\n{'-' * len(title)}")


def show(title, names):
    heading(title)
    print(f"{'method':<12} {'seconds':>7} {'ROC AUC':>13} {'stability':>9}  columns kept")
    for name, row in result.scores.loc[names].iterrows():
        kept = X.columns[result.selections[name]] if name in methods else X.columns
        listed = f"all {len(kept)}" if len(kept) == X.shape[1] else " ".join(kept)
        score = f"{row.score:.3f} ± {row.score_std:.3f}"
        print(f"{name:<12} {row.seconds:7.3f} {score} {row.stability:9.2f}  {listed}")


show("Every method, scored on held-out rows", ["all columns", *METHODS])

show("Forward selection and elimination", ["forward", "rfe"])
print("Forward selection never takes a column back, so an early mixture stays beside the drivers.")

show("Stability selection and a single L1 fit", ["stability", "l1"])
shares = result.selectors["stability"].summary().set_index("feature")["score"]
print("Share of the subsamples in which L1 keeps a column:")
print(", ".join(f"{name} {share:.0%}" for name, share in shares[:8].items()))

show("A chain and elimination alone", ["chain", "rfe"])
print("The chain is variance, then the top half by mutual information, then elimination.")
dropped = summarize(result.selectors["chain"]).query("not selected")
for step, names in dropped.groupby("step")["feature"]:
    print(f"{step} dropped {' '.join(names)}")

heading("F1 permutation importance and tree importance on correlated columns")
forest = RandomForestClassifier(n_estimators=30)
options = {"n_features_to_select": 10, "random_state": 0}
importances = {
    "tree": TreeImportance(forest, **options),
    "F1, alone": PermutationImportance(forest, scoring="f1", feature_groups=[], **options),
    "F1, together": PermutationImportance(forest, scoring="f1", **options),
}
scores = {name: selector.fit(X, y).scores_ for name, selector in importances.items()}
print(pd.DataFrame(scores, X.columns)[:12].round(3))
print("A forest splits its credit among copies, and a copy covers for one shuffled alone.")
print("Shuffled together, as they are by default, near-copies show their joint worth.")
