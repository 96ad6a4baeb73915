"""The tables with known answers on which truth.py measures the rules.

The weak effects are sized so that classic Boruta finds 0.4 to 0.9 of the relevant columns: bankai
in a classification, and BorutaPy with the same extra trees in a regression. They were fixed before
our rules were tuned; changing one makes every stored run of its scenario void.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import covariates
import designs
import numpy as np
import pandas as pd
import real

from shadowsift import datasets

SHORT_TASKS = {"classification": "clf", "regression": "reg", "survival": "surv"}


class Case(NamedTuple):
    """One seed of a scenario: `Selector(**options).fit(X, y, **fit_options)`."""

    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    relevant: np.ndarray
    irrelevant: np.ndarray
    task: str
    options: dict
    fit_options: dict


@dataclass(frozen=True)
class Scenario:
    generator: Callable  # gives X, y, the mask of relevant columns, and any groups and times
    task: str
    settings: dict = field(default_factory=dict)
    time_ordered: bool = False
    seeds: int = 200
    peer_seeds: int = 200

    def make(self, seed):
        """The table for `seed`, with its columns shuffled so that position tells nothing."""
        X, y, relevant, *vectors = self.generator(**self._arguments(), random_state=seed)
        order = np.random.default_rng([seed, 1]).permutation(len(relevant))
        X = X.iloc[:, order] if isinstance(X, pd.DataFrame) else X.take(order, axis=1)
        options = {"time_ordered": True} if self.time_ordered else {}
        if given := [name for name in getattr(X, "columns", []) if str(name).startswith("given ")]:
            options["given"] = given
        fit_options = dict(zip(("groups", "time"), vectors, strict=False))
        return Case(
            X, y, relevant[order] == 1, relevant[order] == 0, self.task, options, fit_options
        )

    @property
    def recipe(self):
        """The generator's call, defaults included."""
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments().items())
        return f"{self.generator.__name__}({arguments})"

    def _arguments(self):
        parameters = inspect.signature(self.generator).parameters
        defaults = {name: p.default for name, p in parameters.items() if name != "random_state"}
        return defaults | self.settings | ({"task": self.task} if "task" in defaults else {})


def _both_tasks(name, generator, *, regression=None, time_ordered=False, **settings):
    """A classification and a regression; `regression` holds the settings in which it differs."""
    return {
        f"{name}-clf": Scenario(generator, "classification", settings, time_ordered),
        f"{name}-reg": Scenario(
            generator, "regression", settings | (regression or {}), time_ordered
        ),
    }


def _noise(n_samples, n_features, task, **seeds):
    name = f"noise-{n_samples}x{n_features}-{SHORT_TASKS[task]}"
    settings = {"n_samples": n_samples, "n_features": n_features}
    return {name: Scenario(datasets.make_noise, task, settings, **seeds)}


GENERATED = {
    **_noise(50, 5, "classification"),
    **_noise(50, 200, "regression"),
    **_noise(50, 5000, "classification", seeds=100, peer_seeds=10),
    **_noise(300, 5, "regression"),
    **_noise(300, 200, "classification"),
    **_noise(300, 200, "regression"),
    **_noise(300, 5000, "regression", seeds=50, peer_seeds=2),
    **_noise(5000, 5, "classification"),
    **_noise(5000, 200, "regression", seeds=50, peer_seeds=2),
    **_noise(5000, 5000, "classification", seeds=20, peer_seeds=1),
    **_both_tasks("noise-blocks", datasets.make_blocks),
    **_both_tasks(
        "noise-grouped",
        datasets.make_grouped,
        n_samples=500,
        n_groups=50,
        n_relevant=0,
        subject_share=1.0,
        regression={"subject_share": 0.8},
    ),
    **_both_tasks(
        "noise-series", datasets.make_autocorrelated, n_samples=500, n_relevant=0, time_ordered=True
    ),
    "article": Scenario(datasets.make_article, "classification"),
    **_both_tasks("linear", datasets.make_linear, regression={"effect": 0.13}),
    **_both_tasks("quadratic", datasets.make_quadratic, regression={"effect": 0.19}),
    **_both_tasks("periodic", datasets.make_periodic, regression={"effect": 0.35}),
    **_both_tasks("tails", datasets.make_tails, regression={"effect": 1.4}),
    **_both_tasks("mixed", datasets.make_mixed, regression={"effect": 0.1}),
    "rare-positives": Scenario(datasets.make_rare_positives, "classification"),
    "many-classes": Scenario(datasets.make_many_classes, "classification"),
    "heavy-tailed": Scenario(datasets.make_heavy_tailed, "regression"),
    **_both_tasks("dominant", datasets.make_dominant, regression={"effect": 0.3}),
    **_both_tasks("missing", datasets.make_missing, regression={"effect": 0.14}),
    **_both_tasks("xor", datasets.make_xor),
    **_both_tasks("grouped", datasets.make_grouped),
    **_both_tasks("series", datasets.make_autocorrelated, time_ordered=True),
}


def _designed(generator, task="classification", **settings):
    return Scenario(generator, task, settings)


DESIGNS = {
    **_both_tasks("noise-runs", designs.runs),
    "noise-long-runs": _designed(designs.runs, n_subjects=12, stretch=8),
    "noise-runs-by-class": _designed(designs.runs, by_class=True),
    **_both_tasks("noise-unsaid-series", datasets.make_autocorrelated, n_samples=500, n_relevant=0),
    **_both_tasks("noise-walks", designs.walks),
    "noise-walks-one-step": _designed(designs.walks, one_step=True),
    "runs-by-class": _designed(designs.runs, by_class=True, n_relevant=2),
    "noise-panel": _designed(designs.panel, "regression"),
    "noise-short-panel": _designed(designs.panel, "regression", n_groups=200, n_periods=4),
    "noise-visits": _designed(designs.visits, "regression"),
    "noise-copies": _designed(designs.oversampled, interpolated=False),
    "noise-smote": _designed(designs.oversampled, interpolated=True),
    **_both_tasks("runs", designs.runs, n_relevant=2),
    **_both_tasks("unsaid-series", datasets.make_autocorrelated),
    "panel": _designed(designs.panel, "regression", n_relevant=3),
    "visits": _designed(designs.visits, "regression", n_relevant=4),
    "five-stages": _designed(designs.stages, n_stages=5),
    "count-to-20": _designed(designs.stages, n_stages=21),
    "24-rows": _designed(designs.two_arms, n_units=24, effect=2.2),
    "8-groups": _designed(designs.two_arms, n_units=8, n_each=10, effect=4.5),
    "20-pairs": _designed(designs.two_arms, n_units=20, n_each=2, effect=1.2, paired=True),
}

_REGRESSIONS = ("ames", "meats", "permeability", "boston", "wagepan", "births", "ozone")


def _on_tables(kind, generator, tables, task=None, seeds=100, **settings):
    """Without a `task`, it is that of each table's own target."""
    return {
        f"{kind}-{table}": Scenario(
            generator,
            task or ("regression" if table in _REGRESSIONS else "classification"),
            {"table": table, **settings},
            seeds=seeds,
        )
        for table in tables.split()
    }


_SPIKES = {"generator": real.spiked, "task": "classification"}
_PLANTS = {"generator": real.planted, "task": "regression"}
# Not those arranged by class, nor Births: there sliding only relabels the classes or the weekdays.
_SERIAL = "boston ames wagepan ozone credit"
REAL = {
    **_on_tables("permuted", real.permuted, "colon permeability meats alzheimer ames soybean"),
    **_on_tables("permuted", real.permuted, "prostate grants", seeds=30),
    **_on_tables("spiked", tables="colon prostate permeability", **_SPIKES),
    **_on_tables("spiked-300", tables="prostate", n_columns=300, **_SPIKES),
    **_on_tables("spiked", tables="cells meats alzheimer leaves", n_spikes=10, shift=1, **_SPIKES),
    **_on_tables("spiked", tables="credit", n_spikes=5, shift=0.5, n_rows=10_000, **_SPIKES),
    **_on_tables("spiked", tables="grants", shift=0.5, n_rows=2000, n_columns=400, **_SPIKES),
    **_on_tables("spiked-hard", tables="cells madelon alzheimer", n_spikes=2, shift=4, **_SPIKES),
    **_on_tables("additive", tables="colon cells permeability", **_PLANTS),
    **_on_tables("additive", tables="alzheimer prostate leaves", **_PLANTS),
    **_on_tables("among-kin", tables="colon cells alzheimer prostate", kept=0.5, **_PLANTS),
    **_on_tables("faint", tables="cells alzheimer prostate", explained=0.5, **_PLANTS),
    **_on_tables("curved", tables="cells alzheimer", shape="curved", n_rows=333, **_PLANTS),
    **_on_tables("slid", real.slid, _SERIAL),
    **_on_tables("beside-slid", real.slid, _SERIAL, beside=True),
    "housing-panel": Scenario(real.housing_panel, "regression", seeds=100),
    "housing-no-time": Scenario(real.housing_panel, "regression", {"with_time": False}, seeds=100),
}


def _each_task(
    name, generator=covariates.confounded, tasks=SHORT_TASKS, effects=None, seeds=200, **settings
):
    """`effects` are those of a classification, a regression and a survival target."""
    return {
        f"{name}-{short}": Scenario(
            generator, task, settings | ({"effect": effects[at]} if effects else {}), seeds=seeds
        )
        for at, (task, short) in enumerate(SHORT_TASKS.items())
        if task in tasks
    }


def _survival(**settings):
    return Scenario(covariates.censored_by_columns, "survival", settings, seeds=200)


def _several(**settings):
    return Scenario(covariates.several, "several", settings, seeds=200)


# In "null" tables no column is relevant. The classical model is nearly true in "true" ones, lacks
# nine other effects in "plain" ones, and is false in "bent" and "paired" ones. The first two kinds
# have effects of which the classical test finds about half.
_PLAIN = {"n_relevant": 10, "effects": (0.3, 0.19, 0.26)}
_TRUE = {"n_relevant": 10, "one_cause": True, "effects": (0.27, 0.21, 0.27)}
_SHIFTS = {
    "colon": 1.0,
    "prostate": 0.6,
    "cells": 0.14,
    "alzheimer": 0.27,
    "ames": 0.13,
    "credit": 0.1,
}
BEYOND = {
    **_each_task("given-null-linear"),
    **_each_task("given-null-curved", confounding="curved"),
    **_each_task("given-null-steps", confounding="steps"),
    **_each_task("given-null-products", confounding="products"),
    **_each_task("given-null-ten-curved", confounding="curved", n_given=10),
    **_each_task("given-null-strong", strength=5),
    **_each_task("given-null-strong-curved", confounding="curved", strength=5),
    **_each_task("given-null-60-rows", confounding="curved", n_rows=60, n_given=2),
    **_each_task(
        "given-null-tall", confounding="curved", strength=3, n_rows=20_000, n_columns=20, seeds=20
    ),
    **{
        name: scenario
        for shape in ("curved", "steps", "products")
        for name, scenario in _each_task(
            f"given-null-very-tall-{shape}",
            confounding=shape,
            strength=3,
            n_rows=200_000,
            n_columns=20,
            seeds=20,
        ).items()
    },
    **_each_task("given-null-2-batches", n_given=0, n_batches=2, strength=2),
    **_each_task("given-null-10-batches", n_given=1, n_batches=10, strength=2),
    **_each_task("given-null-50-batches", n_given=0, n_batches=50, strength=2),
    **_each_task("given-null-numbered-batches", n_given=1, n_batches=30, as_numbers=True),
    **_each_task("given-null-gaps", gaps=0.1, strength=2),
    **_each_task("given-null-uneven", tasks=["regression"], uneven=True),
    **_each_task("given-null-uneven-batches", tasks=["regression"], n_batches=10, uneven=True),
    **_each_task("given-null-rare", tasks=["classification"], prevalence=0.05, n_rows=1000),
    **_each_task("given-null-mostly-censored", tasks=["survival"], censored=0.8),
    **_each_task("given-null-visits", covariates.longitudinal),
    **_each_task("given-null-curved-visits", covariates.longitudinal, curved=True, dated=False),
    **_each_task("given-null-20-subjects", covariates.longitudinal, n_groups=20, n_visits=12),
    **_each_task("given-visits", covariates.longitudinal, n_relevant=6),
    **_each_task("given-plain", **_PLAIN),
    **_each_task("given-plain-ten", n_given=10, **_PLAIN),
    **_each_task("given-plain-strong", strength=3, n_relevant=10, effects=(0.36, 0.19, 0.26)),
    **_each_task("given-plain-batches", n_given=1, n_batches=20, **_PLAIN),
    **_each_task("given-true", **_TRUE),
    **_each_task("given-true-ten", n_given=10, **_TRUE),
    **_each_task("given-true-strong", strength=3, **_TRUE | {"effects": (0.36, 0.21, 0.27)}),
    **_each_task("given-true-batches", n_given=1, n_batches=20, **_TRUE),
    **_each_task("survival-true", tasks=["survival"], n_given=0, **_TRUE),
    **_each_task("given-bent", shape="curved", n_relevant=4, effects=(0.5, 0.35, 0.4)),
    **_each_task("given-paired", shape="interaction", n_relevant=4, effects=(0.7, 0.5, 0.6)),
    **{
        name: scenario
        for table in _SHIFTS
        for kind, settings in {
            "null": {"confounding": "curved"},
            "plain": {"n_spikes": 10, "shift": _SHIFTS[table]},
        }.items()
        for name, scenario in _each_task(
            f"given-{kind}-{table}", covariates.on_real, table=table, **settings
        ).items()
    },
    **{
        f"survival-{kind}-{cause}-{percent}": _survival(
            cause=cause,
            censored=percent / 100,
            n_relevant=count,
            effect=effect,
            n_rows=20_000 // (100 - percent),
        )
        for kind, count, effect, causes in [
            ("null", 0, 0, ("others", "enrolment")),
            ("plain", 10, 0.25, ("others", "enrolment", "both")),
            ("strong", 2, 1.0, ("enrolment", "both")),
        ]
        for cause in causes
        for percent in (20, 50, 80)
    },
    "survival-null-ties": _survival(n_ties=5),
    "survival-plain-ties": _survival(n_ties=5, n_relevant=10),
    **_each_task(
        "survival-bent", tasks=["survival"], n_given=0, shape="curved", n_relevant=4, effect=0.4
    ),
    **_each_task(
        "survival-paired",
        tasks=["survival"],
        n_given=0,
        shape="interaction",
        n_relevant=4,
        effect=0.6,
    ),
    **{
        f"survival-{kind}-{table}": Scenario(
            covariates.on_real, "survival", {"table": table, "n_given": 0, **settings}, seeds=200
        )
        for table in ("prostate", "cells", "ames")
        for kind, settings in {
            "null": {"censored": 0.7},
            "plain": {"n_spikes": 10, "shift": _SHIFTS[table]},
        }.items()
    },
    "several-null": _several(),
    "several-null-labels": _several(n_targets=20, labels=True),
    "several-null-cells": _several(table="cells"),
    "several-mixed": _several(n_relevant=10),
    "several-labels": _several(n_targets=20, labels=True, n_relevant=10),
    "several-prostate": _several(table="prostate", n_relevant=10),
}
SCENARIOS = GENERATED | DESIGNS | REAL | BEYOND
