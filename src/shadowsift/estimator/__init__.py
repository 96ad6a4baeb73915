"""What `Forest` and the selectors share: parameters, input, cloning and pickling."""

from shadowsift.estimator.base import TableEstimator, named_categories, with_parameters
from shadowsift.estimator.parameters import Fittable, Randomness, Scoring, draw_seed
