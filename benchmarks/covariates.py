"""Tables with given columns, survival times or several targets, and a known answer.

A column whose name starts with "given" is to be adjusted for, and is neither true nor false.
"""

import numpy as np
import pandas as pd
from real import UNKNOWN, some_of
from scipy import optimize, stats

_SHAPES = {
    "linear": lambda z: z,
    "curved": lambda z: np.array(
        [[np.square, np.abs, np.exp, _wave][at % 4](own) for at, own in enumerate(z)]
    ),
    "steps": lambda z: 1.0 * (z > 0.4),
    "products": lambda z: z * np.roll(z, 1, axis=0),
}


def _wave(values):
    return np.sin(2.5 * values)


def _unit(values):
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / np.maximum(centred.std(axis=-1, keepdims=True), 1e-12)


def _target(risk, task, rng, censored=0.4, leaving=0.0, prevalence=0.5, noise=1.0):
    """Linear, logistic or proportional hazards. `leaving` is each row's log hazard of censoring."""
    n_rows = len(risk)
    if task == "regression":
        return risk + noise * rng.standard_normal(n_rows)
    if task == "classification":
        latent = 2 * risk + rng.logistic(size=n_rows)
        return 1 * (latent > np.quantile(latent, 1 - prevalence))
    times, ends = rng.exponential(np.exp(-risk)), rng.exponential(np.exp(-leaving), n_rows)
    scale = optimize.brentq(lambda log: np.mean(np.exp(log) * ends < times) - censored, -40, 40)
    ends *= np.exp(scale)
    return np.rec.fromarrays([times <= ends, np.minimum(times, ends)], names="event,time")


def _joined(X, given, truth):
    frames = pd.DataFrame(X).add_prefix("x"), pd.DataFrame(given).add_prefix("given ")
    return pd.concat(frames, axis=1), np.append(truth, [UNKNOWN] * frames[1].shape[1]).astype(int)


def _effects(own, shape):
    """Of the first columns' own parts. Pairs of them act together in an "interaction"."""
    if shape == "interaction":
        return (own[0::2] * own[1::2]).sum(axis=0)
    return {"linear": own, "curved": _unit(np.square(own))}[shape].sum(axis=0)


def confounded(
    task="regression",
    confounding="linear",
    n_given=3,
    n_batches=0,
    strength=1.0,
    n_relevant=0,
    effect=0.17,
    shape="linear",
    n_rows=400,
    n_columns=200,
    prevalence=0.5,
    censored=0.4,
    as_numbers=False,
    gaps=0.0,
    uneven=False,
    one_cause=False,
    random_state=0,
):
    """Half of the columns follow the given ones as the target does, by up to `strength`.

    Batches have very unequal sizes. If `uneven`, the noise of all varies with the given columns.
    With `one_cause`, the relevant columns are noisy measures of one small effect. Only then is a
    logistic or Cox model of the given columns nearly true.
    """
    rng = np.random.default_rng(random_state)
    z = rng.standard_normal((n_given, n_rows))
    parts, given = [*_unit(_SHAPES[confounding](z))] if n_given else [], dict(enumerate(z))
    if gaps:
        given = {at: np.where(rng.random(n_rows) < gaps, np.nan, own) for at, own in given.items()}
    if n_batches:
        shares = rng.dirichlet(np.full(n_batches, 0.7)) + 0.1 / n_batches
        batches = rng.choice(n_batches, n_rows, p=shares / shares.sum())
        parts += [*_unit(rng.standard_normal((2, n_batches))[:, batches])]
        given["batch"] = batches if as_numbers else pd.Categorical(batches)
    X, common = rng.standard_normal((n_columns, n_rows)), np.zeros(n_rows)
    spread = np.exp(0.5 * parts[-1].clip(-2, 2)) if uneven else 1.0
    X *= spread
    cause = rng.standard_normal(n_rows) if one_cause else None
    if one_cause:
        X[:n_relevant] = 0.8 * cause + 0.6 * X[:n_relevant]
    if parts:
        common = _unit(np.sum(parts, axis=0))
        mixtures = _unit(rng.random((len(X[1::2]), len(parts))) ** 2 @ parts)
        X[1::2] += strength * rng.uniform(0.3, 1, (len(mixtures), 1)) * mixtures
    scale = 1.0 if task == "regression" else min(1, 2 / strength)  # or hardly a row is in doubt
    risk = scale * strength * common + effect * (
        cause if one_cause else _effects(X[:n_relevant], shape)
    )
    y = _target(risk, task, rng, censored, prevalence=prevalence, noise=spread)
    X, truth = _joined(X.T, given, np.arange(n_columns) < n_relevant)
    return X, y, truth


def censored_by_columns(
    cause="others", censored=0.5, n_relevant=0, effect=0.25, n_ties=0, n_rows=400, random_state=0
):
    """A survival target whose censoring depends on 20 irrelevant columns that drift together.

    "both" adds the relevant columns to its causes. By "enrolment", the study ends on one day, and
    the file is in the order in which the rows joined it.
    """
    rng = np.random.default_rng(random_state)
    X, drift = rng.standard_normal((100, n_rows)), np.sort(rng.standard_normal(n_rows))
    drift = drift if cause == "enrolment" else rng.permutation(drift)
    X[-20:] = 0.8 * drift + 0.6 * X[-20:]
    risk = effect * X[:n_relevant].sum(axis=0)
    y = _target(risk, "survival", rng, censored, drift + (_unit(risk) if cause == "both" else 0))
    if cause == "enrolment":
        times, room = rng.exponential(np.exp(-risk)), stats.norm.sf(drift)
        ends = room * np.quantile(times / room, 1 - censored)
        y["event"], y["time"] = times <= ends, np.minimum(times, ends)
    if n_ties:
        y["time"] = np.ceil(y["time"] / np.quantile(y["time"], 0.9) * n_ties)
    return X.T, y, np.arange(100) < n_relevant


def longitudinal(
    task="regression",
    n_groups=60,
    n_visits=6,
    n_relevant=0,
    curved=False,
    dated=True,
    random_state=0,
):
    """The target and half of the columns drift with the visit, and follow each subject's age."""
    rng = np.random.default_rng(random_state)
    groups, visits = np.divmod(np.arange(n_groups * n_visits), n_visits)
    trend = _unit((visits - n_visits / 3) ** 2 if curved else visits * 1.0)
    ages = rng.standard_normal(n_groups)[groups]
    levels = rng.standard_normal((101, n_groups))[:, groups]
    *X, own = 0.7 * (levels + rng.standard_normal(levels.shape))
    X = np.array(X)
    X[1::2] += rng.uniform(0.5, 1.5, (50, 2)) @ [trend, ages]
    risk = trend + ages + own + 0.4 * X[:n_relevant].sum(axis=0)
    X, truth = _joined(X.T, {"visit": visits, "age": ages}, np.arange(100) < n_relevant)
    return X, _target(risk, task, rng, noise=0.3), truth, groups, *[visits] * dated


def on_real(
    table,
    task="regression",
    confounding="linear",
    n_given=3,
    n_spikes=0,
    shift=0.25,
    censored=0.4,
    n_rows=1000,
    n_columns=500,
    random_state=0,
):
    """The target follows some real columns, which are given; censoring follows another.

    The other columns follow those as they really do. `n_spikes` of them are shifted by the part of
    the target that the given ones leave open.
    """
    rng = np.random.default_rng(random_state)
    X = some_of(table, n_rows, n_columns, rng)
    varied = rng.permutation(np.flatnonzero((np.median(X, axis=0) != X).mean(axis=0) > 0.2))
    chosen, scores = varied[:n_given], stats.norm.ppf(stats.rankdata(X, axis=0) / (len(X) + 1))
    causes = X[:, chosen].clip(-4, 4) if confounding == "linear" else scores[:, chosen]
    X[:, chosen] = X[:, chosen].clip(-4, 4)
    risk = _unit(_unit(_SHAPES[confounding](causes.T)).sum(axis=0)) if n_given else np.zeros(len(X))
    hidden, leaving = rng.standard_normal(len(X)), scores[:, varied[-1]]
    y = _target(risk + hidden * (n_spikes > 0), task, rng, censored, leaving)
    others = np.delete(X, chosen, axis=1)
    relevant = rng.permutation(others.shape[1]) < n_spikes
    others[:, relevant] += shift * hidden[:, None]
    X, truth = _joined(others, X[:, chosen], relevant)
    return X, y, truth


def several(n_targets=5, labels=False, n_relevant=0, gaps=0.2, table=None, random_state=0):
    """Correlated targets with gaps: numbers, two classes and three, or else rare labels.

    A relevant column is shifted by the noise of one target.
    """
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((400, 100)) if table is None else some_of(table, 400, 300, rng)
    own = rng.standard_normal((n_targets, len(X)))
    latent = pd.DataFrame(_unit(own + 0.6 * rng.standard_normal(len(X))).T).add_prefix("y")
    for at, (name, values) in enumerate(latent.items()):
        if labels or at % 3:
            cuts = [1.3] if labels else [[0], [-0.5, 0.5]][at % 3 - 1]
            latent[name] = np.array(["a", "b", "c"])[np.digitize(values, cuts)]
    X[:, :n_relevant] += (0.7 if labels else 0.35) * own[np.arange(n_relevant) % n_targets].T
    return X, latent.mask(rng.random(latent.shape) < gaps), np.arange(X.shape[1]) < n_relevant
