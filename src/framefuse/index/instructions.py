"""Two processor instructions that Numba has no function for."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _count_bits(_context: Any, value: Any) -> Any:
    return value(value), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


def _prefetch(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, keep_close, is_data = number(0), number(3), number(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), for_reading, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(address), generate


count_bits = cast(Callable[[Any], Any], intrinsic(_count_bits))
prefetch = cast(Callable[[int], None], intrinsic(_prefetch))
