"""The test that a statistician would use with covariates, and Benjamini-Hochberg at 5%.

It is the t-test of a linear model, or the score test of a logistic or a Cox model. The model of the
covariates alone comes from statsmodels.
"""

import warnings

import numpy as np
import pandas as pd
from scipy import stats


class ClassicalTest:
    package, tasks, classic = "statsmodels", ("classification", "regression", "survival"), False

    def select(self, case, seed, n_jobs=-1):
        frame = pd.DataFrame(case.X)
        is_given = frame.columns.isin(case.options.get("given", []))
        p_values = p_values_beyond(
            frame.loc[:, ~is_given], case.y, frame.loc[:, is_given], case.task
        )
        picked = np.zeros(len(is_given), bool)
        picked[~is_given] = stats.false_discovery_control(np.nan_to_num(p_values, nan=1)) <= 0.05
        return picked


def p_values_beyond(candidates, y, given, task):
    import statsmodels.api as sm

    X = candidates.to_numpy(float)
    Z = (pd.get_dummies(given, drop_first=True) if given.shape[1] else given).to_numpy(float)
    Z = Z[:, np.ptp(Z, axis=0) > 0]
    with warnings.catch_warnings(action="ignore"):  # a batch of one class has no finite estimate
        if task == "survival":
            model = sm.PHReg(y["time"], Z, y["event"]) if Z.shape[1] else None
            risks = (
                np.exp(Z @ model.fit(method="bfgs", maxiter=12).params)
                if model
                else np.ones(len(X))
            )
            return _cox_score_test(X, Z, y["time"], y["event"], risks)
        Z = np.column_stack([Z, np.ones(len(X))])
        family = sm.families.Gaussian() if task == "regression" else sm.families.Binomial()
        fit = sm.GLM(y, Z, family).fit()
    roots = np.sqrt(family.variance(fit.mu))[:, None]
    rests = roots * X - roots * Z @ np.linalg.lstsq(roots * Z, roots * X)[0]
    gains = ((y - fit.mu) @ X) ** 2 / (rests**2).sum(axis=0)
    if task == "classification":
        return stats.chi2.sf(gains, 1)
    return stats.f.sf(gains / (fit.deviance - gains) * (fit.df_resid - 1), 1, fit.df_resid - 1)


def _cox_score_test(X, Z, times, events, risks):
    """With Breslow's ties."""
    both, n_given = np.column_stack([Z, X]), Z.shape[1]
    shares = (times >= times[events][:, None]) * risks
    shares /= shares.sum(axis=1, keepdims=True)
    means = shares @ both
    of_given, scores = np.split((both[events] - means).sum(axis=0), [n_given])
    expected = shares.sum(axis=0)
    variances = (expected @ both**2 - (means**2).sum(axis=0))[n_given:]
    with_given = (Z.T * expected) @ both - means[:, :n_given].T @ means
    shared = with_given[:, n_given:]
    slopes = np.linalg.pinv(with_given[:, :n_given]) @ shared
    return stats.chi2.sf(
        (scores - of_given @ slopes) ** 2 / (variances - (shared * slopes).sum(axis=0)), 1
    )
