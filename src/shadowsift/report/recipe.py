"""Python that repeats a run."""

import sys
from collections.abc import Iterable, Iterator
from numbers import Integral

from sklearn import config_context
from sklearn.base import BaseEstimator

from shadowsift.evaluation import Comparison
from shadowsift.methods import is_public
from shadowsift.selection.steps import is_chain, named_steps


def selection_code(selector: BaseEstimator, row_arguments: Iterable[str]) -> str:
    lines, rows = _imports(selector), _row_code(row_arguments)
    if is_chain(selector):
        lines += ["from shadowsift.chains import fit_selector", "", f"chain = {_code(selector)}"]
        lines.append(f"fit_selector(chain, X, y{rows})")
    else:
        lines += ["", f"selector = {_code(selector)}", f"selector.fit(X, y{rows})"]
    return "\n".join(lines)


def comparison_code(comparison: Comparison) -> str:
    methods = [f"    {label!r}: {_code(step)}," for label, step in comparison.selectors.items()]
    options = "".join(f", {name}={_code(value)}" for name, value in comparison.options.items())
    imports = _imports([*comparison.selectors.values(), *comparison.options.values()], "compare")
    call = f"result = compare(X, y, methods{_row_code(comparison.row_arguments)}{options})"
    return "\n".join([*imports, "", "methods = {", *methods, "}", call])


def lacks_seed(selector: BaseEstimator) -> bool:
    return any(
        not isinstance(step.get_params(deep=False).get("random_state", 0), Integral)
        for _, step in named_steps(selector)
    )


def _row_code(arguments: Iterable[str]) -> str:
    return "".join(f", {name}={name}" for name in sorted(set(arguments)))


def _code(value: object) -> str:
    with config_context(print_changed_only=True):
        text = value.__repr__(sys.maxsize) if isinstance(value, BaseEstimator) else repr(value)
    return " ".join(line.strip() for line in text.splitlines())


def _imports(value: object, *our_names: str) -> list[str]:
    homes = {"shadowsift": set(our_names)} if our_names else {}
    for kind in _classes(value):
        home = "shadowsift" if is_public(kind) else kind.__module__.split("._")[0]
        homes.setdefault(home, set()).add(kind.__name__)
    return [f"from {home} import {', '.join(sorted(homes[home]))}" for home in sorted(homes)]


def _classes(value: object) -> Iterator[type]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _classes(item)
    elif hasattr(value, "get_params"):
        yield type(value)
        yield from _classes(list(value.get_params(deep=False).values()))
    elif hasattr(value, "get_n_splits"):
        yield type(value)
