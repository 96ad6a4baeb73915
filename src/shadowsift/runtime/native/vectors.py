"""Short vectors as values in kernels, lowered to LLVM vectors, which compile for any CPU.

Arithmetic, bitwise and comparison operators work lane by lane, and a scalar on the right stands
for every lane. Indices into arrays are never negative. `NUMBA_BOUNDSCHECK=1` checks them.

Every operation is rounded by itself, so every CPU gives the same bits. A fused multiply-add would
break ties between splits in another way, and one seed would give two selections.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _operation(result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of `emit(context, builder, signature, *values)`."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(context, builder, signature, *values)

        def typed(*given: Any) -> Any:
            return result_type(*given)(*given), generate

        # Numba reads the number of arguments from the function itself.
        by_arity: list[Any] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
        ]
        typer = by_arity[result_type.__code__.co_argcount - 1]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(prefer_literal=True)(typer)

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call an LLVM intrinsic that is overloaded on the type of its first argument."""
    first = values[0].type
    is_vector = isinstance(first, ir.VectorType)
    suffix = f"v{first.count}{first.element.intrinsic_name}" if is_vector else first.intrinsic_name
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    lane = context.cast(builder, value, given, vector.dtype)
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, lane, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, vector.lanes)(None))


def _address(context: Any, builder: Any, signature: Any, array: Any, index: Any, lanes: int) -> Any:
    array_type, index_type = signature.args[:2]
    assert array_type.is_contig
    array = context.make_array(array_type)(context, builder, array)
    index = context.cast(builder, index, index_type, types.intp)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(lanes - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [index], inbounds=True)


@_operation(lambda array, index, lanes: Vector(array.dtype, lanes.literal_value))
def load(context: Any, builder: Any, signature: Any, array: Any, index: Any, _: Any) -> Any:
    """load(array, index, lanes): consecutive items of a contiguous array, read as flat."""
    vector = signature.return_type
    address = _address(context, builder, signature, array, index, vector.lanes)
    pointer = builder.bitcast(address, context.get_value_type(vector).as_pointer())
    return builder.load(pointer, align=1)


@_operation(lambda array, index, vector: types.void)
def store(context: Any, builder: Any, signature: Any, array: Any, index: Any, vector: Any) -> Any:
    assert signature.args[0].dtype == signature.args[2].dtype
    address = _address(context, builder, signature, array, index, signature.args[2].lanes)
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)
    return context.get_dummy_value()


@_operation(lambda array, index: types.void)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    address = builder.bitcast(
        _address(context, builder, signature, array, index, 1), cgutils.voidptr_t
    )
    call = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, call, "llvm.prefetch.p0")
    builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data
    return context.get_dummy_value()


@_operation(lambda value, lanes: Vector(types.unliteral(value), lanes.literal_value))
def splat(context: Any, builder: Any, signature: Any, value: Any, _: Any) -> Any:
    """splat(value, lanes): one value in every lane."""
    return _broadcast(context, builder, value, signature.args[0], signature.return_type)


@_operation(lambda vector, dtype: Vector(dtype.dtype, vector.lanes))
def convert(context: Any, builder: Any, signature: Any, vector: Any, _: Any) -> Any:
    """convert(vector, dtype): between bytes and float32, rounding towards zero; or to float64.

    Of 64-bit words it reads the lower half, with a sign.
    """
    result = context.get_value_type(signature.return_type)
    whole = ir.VectorType(_INT32, result.count)
    if signature.return_type == signature.args[0]:
        return vector
    if signature.return_type.dtype == types.float64:
        return builder.fpext(vector, result)
    if signature.return_type.dtype == types.float32:
        resize = builder.trunc if signature.args[0].dtype.bitwidth > 32 else builder.zext
        return builder.sitofp(resize(vector, whole), result)
    return builder.trunc(builder.fptosi(vector, whole), result)


@_operation(lambda words: Vector(types.uint8, words.lanes * words.dtype.bitwidth // 8))
def as_bytes(context: Any, builder: Any, signature: Any, words: Any) -> Any:
    return builder.bitcast(words, context.get_value_type(signature.return_type))


@_operation(lambda a, b, c: Vector(a.dtype, 4 * a.lanes))
def interleave(context: Any, builder: Any, signature: Any, a: Any, b: Any, c: Any) -> Any:
    """Four lanes for each: those of `a`, `b` and `c`, and a zero."""
    n = a.type.count
    in_turn = ir.VectorType(_INT32, 2 * n)(list(range(2 * n)))
    halves = builder.shuffle_vector(a, b, in_turn), builder.shuffle_vector(c, a.type(0), in_turn)
    order = [part * n + lane for lane in range(n) for part in range(4)]
    return builder.shuffle_vector(*halves, ir.VectorType(_INT32, 4 * n)(order))


@_operation(lambda mask, if_true, if_false: if_true)
def where(context: Any, builder: Any, signature: Any, mask: Any, yes: Any, no: Any) -> Any:
    return builder.select(
        mask, yes, _broadcast(context, builder, no, signature.args[2], signature.args[1])
    )


@_operation(lambda mask: types.uint64)
def as_bits(context: Any, builder: Any, signature: Any, mask: Any) -> Any:
    """Lane i of a comparison as bit i of a word."""
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@_operation(lambda words: words)
def popcount(context: Any, builder: Any, signature: Any, words: Any) -> Any:
    return _call(builder, "ctpop", words.type, words)


@_operation(lambda word: types.intp)
def lowest_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.cttz(word, cgutils.false_bit)


@_operation(lambda vector: vector)
def log(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """Of positive float32 lanes. LLVM's own would call the C library once for each lane."""
    floats, whole = vector.type, ir.VectorType(_INT32, vector.type.count)
    # vector = 2 ** exponent * near_one, with near_one from √½ (whose bits are 0x3F3504F3) to √2
    bits = builder.bitcast(vector, whole)
    exponent = builder.ashr(builder.sub(bits, whole(0x3F3504F3)), whole(23))
    near_one = builder.bitcast(builder.sub(bits, builder.shl(exponent, whole(23))), floats)
    ratio = builder.fdiv(builder.fsub(near_one, floats(1.0)), builder.fadd(near_one, floats(1.0)))
    square, series = builder.fmul(ratio, ratio), floats(2 / 7)
    for coefficient in (2 / 5, 2 / 3, 2.0):  # of 2 artanh(ratio)
        series = builder.fadd(builder.fmul(series, square), floats(coefficient))
    octaves = builder.fmul(builder.sitofp(exponent, floats), floats(math.log(2)))
    return builder.fadd(octaves, builder.fmul(series, ratio))


@_operation(lambda vector: vector)
def exp(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """Of float32 lanes from -80 to 80, to about five digits."""
    floats, whole = vector.type, ir.VectorType(_INT32, vector.type.count)
    # exp(vector) = 2 ** (octave - 127) * exp(rest), and 127 is the bias of a float's exponent
    octaves = builder.fmul(vector, floats(1 / math.log(2)))
    octave = builder.fptosi(builder.fadd(octaves, floats(127.5)), whole)
    rest = builder.fsub(octaves, builder.sitofp(builder.sub(octave, whole(127)), floats))
    series = floats(math.log(2) ** 5 / 120)
    for power in range(4, -1, -1):
        term = floats(math.log(2) ** power / math.factorial(power))
        series = builder.fadd(builder.fmul(series, rest), term)
    return builder.fmul(series, builder.bitcast(builder.shl(octave, whole(23)), floats))


@_operation(lambda vector: vector)
def magnitude(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    return _call(builder, "fabs", vector.type, vector)


@_operation(lambda vector: vector.dtype)
def total(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """The sum of the lanes of a float vector."""
    return _fold(builder, vector, builder.fadd)


@_operation(lambda vector: vector.dtype)
def largest(context: Any, builder: Any, signature: Any, vector: Any) -> Any:
    """The largest lane of a float vector without NaN."""
    return _fold(
        builder, vector, lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
    )


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    lanes = vector.type.count
    step = lanes // 2
    while step:
        order = ir.VectorType(_INT32, lanes)([lane ^ step for lane in range(lanes)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, order))
        step //= 2
    return builder.extract_element(vector, _INT32(0))


def _define_operator(function: Any, on_floats: str, on_unsigned: str) -> None:
    compares = not on_unsigned.isidentifier()

    @type_callable(function)
    def _type(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if isinstance(left, Vector) and (left == right or isinstance(right, types.Number)):
                return Vector(types.boolean, left.lanes) if compares else left
            return None

        return typer

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, given = signature.args
        left, right = values[0], _broadcast(context, builder, values[1], given, vector)
        floats = isinstance(vector.dtype, types.Float)
        if compares:
            compare = builder.fcmp_ordered if floats else builder.icmp_unsigned
            return compare(on_unsigned, left, right)
        return getattr(builder, on_floats if floats else on_unsigned)(left, right)


for _function, _on_floats, _on_unsigned in [
    (operator.add, "fadd", "add"),
    (operator.sub, "fsub", "sub"),
    (operator.mul, "fmul", "mul"),
    (operator.truediv, "fdiv", "udiv"),
    (operator.and_, "", "and_"),
    (operator.or_, "", "or_"),
    (operator.xor, "", "xor"),
    (operator.lshift, "", "shl"),
    (operator.rshift, "", "lshr"),
    (operator.lt, "<", "<"),
    (operator.le, "<=", "<="),
    (operator.gt, ">", ">"),
    (operator.ge, ">=", ">="),
]:
    _define_operator(_function, _on_floats, _on_unsigned)
