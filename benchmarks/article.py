"""The experiments of the Greedy Boruta article (Vana and Prado, 2025), as tables and plots.

All runs use the article's table and 500 random-cut trees of depth 5 that try log2 of the columns.
Greedy's K is corrected for the number of rounds, and classic Boruta is the two-step rule.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import RESULTS, print_header, print_machine, print_row, timed
from matplotlib.figure import Figure
from speed import load

from shadowsift import Boruta, Forest, GreedyBoruta, SelectionWarning
from shadowsift.boruta.rules import greedy_rounds

ALPHAS = [1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.2]
TINY_ALPHAS = [1e-10, 1e-20, 1e-40]
CAPS = [16, 32, 64, 128, 256, 512]
MEASURES = {"recall": "Recall", "specificity": "Specificity", "f1": "F1", "seconds": "Seconds"}
COLOURS = {"Greedy": "#D55E00", "Boruta": "#0072B2"}
FOREST = Forest(max_depth=5, max_features="log2")


def greedy(alpha):
    return GreedyBoruta(FOREST, n_estimators=500, alpha=alpha)


def classic(alpha, max_iter=512, early_stopping=True):
    stopping = {"early_stopping": early_stopping}
    stopping["n_iter_no_change"] = 2 * greedy_rounds(alpha, "rounds", 500)
    return Boruta(FOREST, n_estimators=500, alpha=alpha, max_iter=max_iter, **stopping)


def measure(selectors, setting, n_seeds):
    """Means over the seeds, for each `(rule, value of the setting)` in `selectors`."""
    X, y, relevant = load("article")
    greedy(0.5).fit(X, y)
    runs = []
    for (rule, value), selector in selectors.items():
        for seed in range(n_seeds):
            selector.set_params(random_state=seed)
            _, seconds = timed(lambda selector=selector: selector.fit(X, y))
            found, false = selector.support_[relevant].sum(), selector.support_[~relevant].sum()
            scores = found / relevant.sum(), 1 - false / (~relevant).sum()
            f1 = 2 * found / (found + false + relevant.sum())
            runs.append((rule, value, selector.n_iter_, false, *scores, f1, seconds))
    frame = pd.DataFrame(runs, columns=["rule", setting, "rounds", "false", *MEASURES])
    means = frame.groupby(["rule", setting], sort=False).mean()
    print_header("Rule", setting, "Rounds", "False picks", *MEASURES.values())
    for labels, row in means.iterrows():
        print_row(*labels, *row)
    print()
    return means


def plot_measures(means, setting, path):
    figure = Figure(figsize=(12, 2.8), layout="constrained")
    for ax, (measure, title) in zip(figure.subplots(1, 4), MEASURES.items(), strict=True):
        for rule, colour in COLOURS.items():
            line = means.loc[rule, measure].sort_index()
            if len(line) == 1:
                ax.axhline(line.iloc[0], color=colour, label=rule)
            else:
                ax.plot(line, "o-", color=colour, label=rule)
        yscale = "log" if measure == "seconds" else "linear"
        ax.set(title=title, xlabel=setting, xscale="log", yscale=yscale)
    ax.legend()
    figure.savefig(path, dpi=80)


def plot_decisions(selectors, path):
    figure = Figure(figsize=(16, 5), layout="constrained")
    axes = figure.subplots(2, len(ALPHAS), sharey=True)
    for row, rule in zip(axes, COLOURS, strict=True):
        for ax, alpha in zip(row, ALPHAS, strict=True):
            selectors[rule, alpha].plot(ax, kind="decisions")
            ax.set_title("", loc="left")
            ax.set_title(f"{rule}, alpha {alpha:g}")
            ax.get_legend().remove()
    lines, _ = ax.get_legend_handles_labels()
    figure.legend(
        lines, ["confirmed", "tentative", "rejected"], loc="outside upper center", ncols=3
    )
    figure.savefig(path, dpi=70)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--plots", type=Path, default=RESULTS, help="the folder for the plots")
    arguments = parser.parse_args()
    arguments.plots.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", SelectionWarning)
    print_machine("numba")

    by_alpha = {("Greedy", alpha): greedy(alpha) for alpha in np.sort(TINY_ALPHAS + ALPHAS)}
    by_alpha |= {("Boruta", alpha): classic(alpha) for alpha in ALPHAS}
    means = measure(by_alpha, "alpha", arguments.seeds)
    plot_measures(means.drop(TINY_ALPHAS, level=1), "alpha", arguments.plots / "article-alpha.png")
    plot_decisions(by_alpha, arguments.plots / "article-decisions.png")

    by_cap = {("Greedy", greedy_rounds(1e-5, "rounds", 500)): greedy(1e-5)}
    by_cap |= {("Boruta", cap): classic(1e-5, cap, early_stopping=False) for cap in CAPS}
    means = measure(by_cap, "most rounds", arguments.seeds)
    plot_measures(means, "most rounds", arguments.plots / "article-rounds.png")


if __name__ == "__main__":
    main()
