"""What `Forest` and the selectors share: parameters, input, cloning and pickling."""

from shadowsift.estimator.base import (
    TableEstimator,
    named_categories,
    with_parameters,
    works_on_bins,
)
from shadowsift.estimator.parameters import Fittable, Randomness, Scoring, draw_seed
