"""The default set of `compare` on Madelon: the time it takes, and each method's held-out score.

python benchmarks/compare.py
"""

import pandas as pd
from harness import PUBLIC_DATA, print_header, print_machine, print_row, timed
from sklearn.ensemble import ExtraTreesClassifier

from shadowsift import compare

X = pd.read_parquet(PUBLIC_DATA / "madelon.parquet")
y = X.pop("label")
compare(X.iloc[:200, :20], y[:200], cv=2)  # loads the compiled kernels
result, seconds = timed(lambda: compare(X, y))

print_machine("numba")
print_header("Method", "Columns", "ROC AUC", "Spread", "Stability", "Seconds to select")
for row in result.scores.itertuples():
    print_row(row.Index, row.n_features, row.score, row.score_std, row.stability, row.seconds)
print(f"\n{len(X):,} rows and {X.shape[1]} columns: {seconds:.1f} s in all")

forest = compare(X, y, "calibrated", estimator=ExtraTreesClassifier())
before, after = forest.scores["score"]
print(f"ROC AUC of extra trees: {before:.3f} with all columns, {after:.3f} with calibrated's")
