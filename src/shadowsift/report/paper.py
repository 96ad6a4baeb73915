"""A paragraph on the methods of one run, with its references, that can go into a paper."""

import re
from typing import Any, NamedTuple

from shadowsift.methods import METHODS, UNKNOWN
from shadowsift.selection import Selection
from shadowsift.stats.association.families import ALIKE
from shadowsift.version import __version__
from shadowsift.wording import count_of, join_words, score_in_words

_SERIES_B = "Journal of the Royal Statistical Society, Series B"
_REFERENCES = {
    "benjamini": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
    f"practical and powerful approach to multiple testing. {_SERIES_B} 57(1), 289–300.",
    "breiman": "Breiman L (2001). Random forests. Machine Learning 45(1), 5–32.",
    "cox": f"Cox DR (1972). Regression models and life-tables. {_SERIES_B} 34(2), 187–220.",
    "friedman": "Friedman JH (2001). Greedy function approximation: a gradient boosting machine. "
    "The Annals of Statistics 29(5), 1189–1232.",
    "guyon": "Guyon I, Weston J, Barnhill S, Vapnik V (2002). Gene selection for cancer "
    "classification using support vector machines. Machine Learning 46, 389–422.",
    "harmonic": "Wilson DJ (2019). The harmonic mean p-value for combining dependent tests. "
    "Proceedings of the National Academy of Sciences 116(4), 1195–1200.",
    "kursa": "Kursa MB, Rudnicki WR (2010). Feature selection with the Boruta package. Journal of "
    "Statistical Software 36(11).",
    "meinshausen": "Meinshausen N, Bühlmann P (2010). Stability selection. "
    f"{_SERIES_B} 72(4), 417–473.",
    "peng": "Peng H, Long F, Ding C (2005). Feature selection based on mutual information: "
    "criteria of max-dependency, max-relevance, and min-redundancy. IEEE Transactions on Pattern "
    "Analysis and Machine Intelligence 27(8), 1226–1238.",
    "tibshirani": "Tibshirani R (1996). Regression shrinkage and selection via the lasso. "
    f"{_SERIES_B} 58(1), 267–288.",
    "vana": "Vana N, with Prado E (2025). The Greedy Boruta algorithm: faster feature selection "
    "without sacrificing recall. Towards Data Science.",
    "wilson": "Wilson EB (1927). Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association 22, 209–212.",
}
# By method. A reference is in square brackets, and a parameter or a figure of the run in braces.
_STEPS = {
    "calibrated": "Each column was tested for trends, curves, gaps and interactions, and for its "
    "importance against shuffled copies [kursa] over {rounds} rounds. Its p-values were combined "
    "by their weighted harmonic mean [harmonic], and columns were confirmed at a false discovery "
    "rate of {fdr:g} [benjamini]. The p-values are approximate.",
    "greedy": "Columns were selected by Greedy Boruta [vana], a variant of Boruta [kursa] that "
    "confirms a column once it beats the shuffled copies in any of {rounds} rounds, with alpha "
    "{alpha:g}.",
    "boruta": "Columns were selected by Boruta [kursa], with {rounds} rounds and alpha {alpha:g}.",
    "variance": "Columns were screened by their variance.",
    "mutual-info": "Columns were screened by their mutual information with the target.",
    "chi2": "Columns were screened by a chi-square test against the target.",
    "correlation": "Of columns correlated above {threshold:g}, one was kept.",
    "mrmr": "Columns were picked by minimum redundancy and maximum relevance [peng].",
    "rfe": "Columns were removed by recursive elimination [guyon].",
    "forward": "Columns were added by cross-validated forward selection.",
    "l1": "Columns were selected by the lasso [tibshirani].",
    "stability": "Columns were chosen by stability selection [meinshausen] on {n_resamples} "
    "subsamples.",
    "tree": "Columns were judged by their importance in an ensemble of trees [breiman].",
    "permutation": "Columns were judged by permutation importance [breiman] on held-out rows.",
}
_FEWEST = (
    "The fewest columns that lose at most {share:g}% of the gain in {score} were found by backward "
    "elimination with gradient-boosted trees [friedman], repeated within each fold of a "
    "cross-validation."
)
_INTERVALS = {
    "mean": "means with 95% Student intervals",
    "share": "shares with 95% Wilson intervals [wilson]",
    "ratio": "ratios of observed to expected events with 95% score intervals",
}


class MethodsText(NamedTuple):
    text: str
    references: list[str]


def describe_methods(
    selection: Selection, parameters: list[dict[str, Any]], minimal: tuple[Selection, float] | None
) -> MethodsText:
    """`parameters` are those of each step, and `minimal` has its tolerance."""
    cited: list[str] = []

    def cite(sentence: str) -> str:
        cited.extend(key for key in re.findall(r"\[(\w+)\]", sentence) if key not in cited)
        return re.sub(r"\[(\w+)\]", lambda key: f"[{cited.index(key[1]) + 1}]", sentence)

    def fewest(step: Selection, tolerance: float) -> str:
        return cite(_FEWEST).format(share=100 * tolerance, score=score_in_words(step.curve_score))

    columns = count_of(len(selection.names), "column")
    sentences = [f"We examined {columns} with shadowsift {__version__}."]
    for step, settings in zip(selection.by_step.values(), parameters, strict=False):
        if step.method == "minimal" and settings["n_features_to_select"] == "auto":
            sentences.append(fewest(step, settings["tolerance"]))
        elif step.method in _STEPS:
            n_rounds = len(step.rounds["shadow_history"]) if step.rounds else 0
            sentences.append(cite(_STEPS[step.method]).format(rounds=n_rounds, **settings))
        else:
            sentences.append(METHODS.get(step.method, UNKNOWN).meaning)
    if selection.task == "survival":
        sentences.append(
            cite("The target was a right-censored time, and its hazard was modelled [cox].")
        )
    if selection.given:
        sentences.append(
            f"Tests and effects were adjusted for {join_words(selection.given, 'and')}."
        )
    sentences.append(selection.dependence or "")
    if minimal is not None:
        sentences.append(fewest(*minimal))
    if selection.effects and (kinds := sorted({*selection.effects["ranges"]["kind"]})):
        measures = cite(join_words([_INTERVALS[kind] for kind in kinds], "and"))
        measures += ", widened for dependent rows," * bool(selection.dependence)
        sentences.append(
            f"Effects are {measures} in ranges of at least ten rows. The ranges and the columns "
            "were chosen on the same data, and the intervals do not allow for that. Strength is "
            "the share of the target's variation that a column explains, corrected for chance. "
            "Columns whose rank correlation, correlation ratio or Cramér's V exceeds "
            f"{ALIKE:g} form a family."
        )
    return MethodsText(" ".join(filter(None, sentences)), [_REFERENCES[key] for key in cited])
