"""A public class shows its source, and its pickles do not depend on where that lies."""

import copy
import inspect
import io
import pickle
import re

import joblib
import pytest

import shadowsift
from shadowsift import Boruta, Forest

CLASSES = [name for name in shadowsift.__all__ if inspect.isclass(getattr(shadowsift, name))]


@pytest.mark.parametrize("name", CLASSES)
def test_inspect_finds_the_source(name):
    kind = getattr(shadowsift, name)
    assert re.match(rf"(@.*\n)?class {kind.__name__}\(", inspect.getsource(kind))


@pytest.mark.parametrize("name", CLASSES)
def test_help_can_read_every_signature(name):
    """It evaluates annotations, and would fail on a name that only the type checker imports."""
    for _, method in inspect.getmembers(getattr(shadowsift, name), inspect.isfunction):
        assert inspect.signature(method).parameters or method.__name__.startswith("_")


def joblib_dumps(value):
    joblib.dump(value, stream := io.BytesIO())
    return stream.getvalue()


PICKLERS = {
    "oldest protocol": lambda value: pickle.dumps(value, 0),
    "pickle": pickle.dumps,
    "cloudpickle": lambda value: pytest.importorskip("cloudpickle").dumps(value),
    "joblib": joblib_dumps,
}


@pytest.mark.parametrize("pickler", PICKLERS)
def test_a_pickle_names_no_inner_module(pickler):
    stored = PICKLERS[pickler]([Boruta(Forest(max_depth=3)), Forest])
    assert b"shadowsift." not in stored.replace(b"shadowsift.methods", b"")
    selector, kind = pickle.loads(stored)
    assert (type(selector), selector.estimator.max_depth, kind) == (Boruta, 3, Forest)


def test_the_way_that_pickles_ask_for_a_class_stays_open():
    assert pickle.loads(b"cshadowsift.methods\nload\n(VBoruta\ntR.") is Boruta


class GreedyBoruta(shadowsift.GreedyBoruta):
    """A user's subclass, which even shares the name."""


@pytest.mark.parametrize("kind", [shadowsift.GreedyBoruta, GreedyBoruta])
@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_a_copy_has_the_very_class(kind, duplicate):
    found = duplicate(kind(alpha=0.2))
    assert (type(found), found.alpha) == (kind, 0.2)


def test_a_subclass_from_a_notebook_travels_by_value():
    class Strict(Boruta):
        remark = "local"

    found = pickle.loads(pytest.importorskip("cloudpickle").dumps(Strict(alpha=0.01)))
    assert (isinstance(found, Boruta), found.remark, found.alpha) == (True, "local", 0.01)
