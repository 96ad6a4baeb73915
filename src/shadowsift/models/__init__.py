"""Outside estimators. `Adapter` is the one place that knows how to use one on a `Table`.

adapter = Adapter.of(estimator, table, target, seed)
for train, test in make_splits(5, target, seed):
    fitted, held_out = adapter.rows(train).fit(), adapter.rows(test)
    fitted.score(held_out.X, held_out.y)
"""

from shadowsift.models.adapter import Adapter
from shadowsift.models.importances import ImportanceReader
from shadowsift.models.scoring import Scorer
