"""The commands and their help. Each loads its work only when it runs."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from shadowsift.cli.arguments import METHOD, OUTPUT, Columns, File, Reading, Roles, Seed, Settings
from shadowsift.methods import METHODS
from shadowsift.version import __version__

app = App(
    name="shadowsift",
    help="Which columns of a table matter.\n\nStart with: shadowsift select FILE --target COL",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(
        negative=(), json_list=False, json_dict=False, consume_multiple=False
    ),
    result_action="return_none",
    suppress_keyboard_interrupt=False,
)

_METHODS_HELP = f"One of {', '.join(METHODS)}; or a chain, such as variance,mutual-info,rfe."
_DETECTED = Reading()
Json = Annotated[bool, Parameter(name="--json", group=OUTPUT, help="Print JSON instead of text.")]
Report = Annotated[
    str | None,
    Parameter(group=OUTPUT, metavar="PAGE.html", help="Write a self-contained page with plots."),
]


@app.command(sort_key=0)
def select(
    file: File,
    /,
    *,
    roles: Roles,
    method: Annotated[
        str, Parameter(alias="-m", group=METHOD, metavar="M[,M...]", help=_METHODS_HELP)
    ] = "calibrated",
    settings: Annotated[Settings, Parameter(group=METHOD)] = None,
    keep: Annotated[Columns, Parameter(group=METHOD)] = None,
    scoring: Annotated[str | None, Parameter(group=METHOD, metavar="NAME")] = None,
    seed: Annotated[Seed, Parameter(group=METHOD)] = 0,
    scheduler: Annotated[str | None, Parameter(group=METHOD, metavar="ADDRESS")] = None,
    show_all: Annotated[bool, Parameter(name="--all", group=OUTPUT)] = False,
    as_json: Json = False,
    out: Annotated[str | None, Parameter(group=OUTPUT, metavar="REDUCED")] = None,
    save: Annotated[str | None, Parameter(group=OUTPUT, metavar="SELECTION.json")] = None,
    report: Report = None,
    reading: Reading = _DETECTED,
) -> None:
    """Find the columns that matter for a target.

    Parameters
    ----------
    file
        CSV, TSV, Parquet, xlsx, ods, a folder of Parquet files, or - for standard input.
    settings
        A parameter of the method, such as fdr=0.1, or rfe.step=2 in a chain. Repeatable.
    keep
        Always keep this column. Repeatable.
    scoring
        A scikit-learn scorer, such as average_precision, for the report and for a method that
        holds rows out.
    seed
        One seed gives one result.
    scheduler
        Work on this Dask cluster, such as tcp://HOST:8786.
    show_all
        List every column, however many.
    out
        Write the kept columns and the target as .csv, .tsv, .parquet or .xlsx.
    save
        Write the selection, for shadowsift apply.
    """
    from shadowsift.cli.select import Choices, Outputs, run_select

    choices = Choices(method, settings or [], keep or [], scoring, seed)
    outputs = Outputs(show_all, as_json, out, save, report)
    run_select(file, roles, reading, choices, outputs, scheduler)


@app.command(sort_key=1)
def apply(
    selection: Annotated[str, Parameter(metavar="SELECTION.json")],
    file: File,
    /,
    *,
    out: Annotated[str, Parameter(group=OUTPUT, metavar="REDUCED", allow_leading_hyphen=True)],
    reading: Reading = _DETECTED,
) -> None:
    """Reduce another file to the columns of a saved selection.

    Parameters
    ----------
    selection
        A file written by select --save.
    file
        The table to reduce. Its target column is kept too, if it has one.
    out
        A .csv, .tsv, .parquet or .xlsx file, or - for CSV on standard output.
    """
    from shadowsift.cli.apply import run_apply

    run_apply(selection, file, reading, out)


@app.command(sort_key=2)
def compare(
    file: File,
    /,
    *,
    roles: Roles,
    method: Annotated[
        list[str] | None, Parameter(alias="-m", group=METHOD, metavar="M[,M...]")
    ] = None,
    settings: Annotated[Settings, Parameter(group=METHOD)] = None,
    cv: Annotated[int, Parameter(group=METHOD, metavar="N")] = 5,
    scoring: Annotated[str | None, Parameter(group=METHOD, metavar="NAME")] = None,
    relevant: Annotated[Columns, Parameter(group=METHOD)] = None,
    seed: Annotated[Seed, Parameter(group=METHOD)] = 0,
    show_all: Annotated[bool, Parameter(name="--all", group=OUTPUT)] = False,
    as_json: Json = False,
    report: Report = None,
    reading: Reading = _DETECTED,
) -> None:
    """Run several methods, and score a model on what each keeps.

    Parameters
    ----------
    file
        The table, as for select.
    method
        A method or a chain to compare, in place of the default set. Repeatable.
    settings
        A parameter of one method, such as greedy.alpha=0.01, or of all. Repeatable.
    cv
        The number of folds.
    scoring
        A scikit-learn scorer, such as roc_auc.
    relevant
        A column known to matter, for recall and specificity. Repeatable.
    seed
        One seed gives one result.
    show_all
        List every kept column, however many.
    """
    from shadowsift.cli.compare import Trial, run_compare

    trial = Trial(method or [], settings or [], cv, scoring, relevant or [], seed)
    run_compare(file, roles, reading, trial, show_all, as_json, report)


@app.command(sort_key=3)
def recommend(
    file: File,
    /,
    *,
    roles: Roles,
    goal: Annotated[
        Literal["understand", "predict", "screen"], Parameter(group=METHOD)
    ] = "understand",
    as_json: Json = False,
    reading: Reading = _DETECTED,
) -> None:
    """Name a method for a table and a goal, and the command to run it.

    Parameters
    ----------
    file
        The table, as for select.
    goal
        Understand everything that is relevant, predict with few columns, or screen quickly.
    """
    from shadowsift.cli.recommend import run_recommend

    run_recommend(file, roles, reading, goal, as_json)
