"""Processor instructions that Numba has no function for."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 32


def _count_bits(_context: Any, value: Any) -> Any:
    return value(value), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


def _prefetch(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, second_cache, is_data = number(0), number(2), number(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), for_reading, second_cache, is_data])
        return context.get_dummy_value()

    return types.void(address), generate


def _near_in_block(_context: Any, address: Any, signature: Any, limit: Any) -> Any:
    """A bit for each of the `BLOCK` signatures at an address: whether it differs in `limit` bits at most."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(32), BLOCK)

        def repeated(value: Any) -> Any:
            first = builder.insert_element(block(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, block(None))

        held = builder.load(builder.inttoptr(arguments[0], block.as_pointer()), align=4)
        count = cgutils.get_or_insert_function(builder.module, ir.FunctionType(block, [block]), "llvm.ctpop.v32i32")
        distances = builder.call(count, [builder.xor(held, repeated(arguments[1]))])
        return builder.bitcast(builder.icmp_signed("<=", distances, repeated(arguments[2])), ir.IntType(BLOCK))

    return types.uint32(types.uintp, types.uint32, types.int32), generate


near_in_block = cast(Callable[[Any, Any, Any], Any], intrinsic(_near_in_block))
count_bits = cast(Callable[[Any], Any], intrinsic(_count_bits))
prefetch = cast(Callable[[Any], None], intrinsic(_prefetch))
