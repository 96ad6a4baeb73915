"""The one place that knows how to use an outside estimator on a `Table`.

model = prepare_model(estimator, seed)
data = model_input(table, model)
y = model_labels(model, target)
for train, test in make_splits(5, target, seed):
    fitted = fit_model(model, data.rows(train), y[train], target.take(train).weights)
    fitted.score(data.rows(test), y[test])
"""

from shadowsift.models.fitting import default_boosting, fit_model, model_labels, prepare_model
from shadowsift.models.importances import column_importances
from shadowsift.models.inputs import ModelInput, model_input
from shadowsift.models.scoring import Scorer
from shadowsift.stats.folds import holdout_split, make_splits

__all__ = [
    "ModelInput",
    "Scorer",
    "column_importances",
    "default_boosting",
    "fit_model",
    "holdout_split",
    "make_splits",
    "model_input",
    "model_labels",
    "prepare_model",
]
