"""The short name of each selector, as `--method` and `compare` take it."""

METHODS = {
    "calibrated": "CalibratedBoruta",
    "greedy": "GreedyBoruta",
    "boruta": "Boruta",
    "variance": "VarianceFilter",
    "mutual-info": "MutualInfoFilter",
    "chi2": "ChiSquareFilter",
    "correlation": "CorrelationFilter",
    "mrmr": "MRMR",
    "rfe": "RecursiveElimination",
    "forward": "ForwardSelection",
    "l1": "L1Selection",
    "stability": "StabilitySelection",
    "tree": "TreeImportance",
    "permutation": "PermutationImportance",
}
