"""Vectors of 16 floats for kernels.

Sentences are too short for the compiler's loop vectorizer, whose set-up and remainder would outweigh the loop. These
operations are plain LLVM vector code, which it fits to whatever registers the processor has.
Like Numba's own indexing, they check bounds only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_I32 = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("sharedtask.float32x16")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _unchecked_address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    """A pointer into the array that is the first argument, at the flat index that is the second."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _address(context: Any, builder: Any, signature: Any, args: Any, pointee: Any) -> Any:
    """The same, for reading or writing one item or a vector of them."""
    if context.enable_boundscheck:
        size = context.make_array(signature.args[0])(context, builder, args[0]).nitems
        lanes = pointee.count if isinstance(pointee, ir.VectorType) else 1
        first, last = args[1], builder.add(args[1], cgutils.intp_t(lanes - 1))
        for index in (first, last):
            cgutils.do_boundscheck(context, builder, index, size)
    return _unchecked_address(context, builder, signature, args, pointee)


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_I32, lanes)([0] * lanes))


def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _VECTOR), align=4)

    return _vector(array, types.intp), generate


def _store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, _VECTOR), align=4)

    return types.void(array, types.intp, _vector), generate


def _splat(_: Any, value: Any) -> Any:
    return _vector(types.float32), lambda context, builder, signature, args: _broadcast(builder, args[0], LANES)


def _splat_at(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, builder.load(_address(context, builder, signature, args, ir.FloatType())), LANES)

    return _vector(array, types.intp), generate


def _at_least(_: Any, vector: Any, floor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floors = _broadcast(builder, args[1], LANES)
        return builder.select(builder.fcmp_ordered(">", args[0], floors), args[0], floors)

    return _vector(_vector, types.float32), generate


def _total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for distance in (8, 4, 2, 1):
            partners = ir.VectorType(_I32, LANES)([lane ^ distance for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _I32(0))

    return types.float32(_vector), generate


def _find_among_seven(_: Any, array: Any, start: Any, key: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        keys = builder.load(_address(context, builder, signature, args, ir.VectorType(_I32, 8)), align=4)
        equal = builder.bitcast(builder.icmp_unsigned("==", keys, _broadcast(builder, args[2], 8)), ir.IntType(8))
        mask = builder.or_(builder.zext(equal, cgutils.intp_t), cgutils.intp_t(1 << 7))
        return builder.cttz(mask, cgutils.true_bit)

    return types.intp(array, types.intp, types.uint32), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _unchecked_address(context, builder, signature, args, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])  # for reading, into every cache, as data

    return types.void(array, types.intp), generate


def _count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.cttz(args[0], cgutils.true_bit)


def _define_operator(symbol: Any, instruction: str) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return _vector(_vector, _vector), generate

    apply = intrinsic(typed)
    # Lambdas, since Numba wants the two signatures alike down to their annotations.
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")

load = intrinsic(_load)  # load(array, start): 16 floats, by flat index
store = intrinsic(_store)  # store(array, start, vector)
splat = intrinsic(_splat)  # splat(value): one value in every lane
splat_at = intrinsic(_splat_at)  # splat_at(array, index)
at_least = intrinsic(_at_least)  # at_least(vector, floor)
total = intrinsic(_total)  # total(vector): the sum of the lanes
find_among_seven = intrinsic(_find_among_seven)  # (array, start, key): which of seven 32-bit keys matches, else 7
prefetch = intrinsic(_prefetch)  # prefetch(array, index)
count_bits = intrinsic(_count_bits)
lowest_bit = intrinsic(_lowest_bit)  # its position; undefined for 0
