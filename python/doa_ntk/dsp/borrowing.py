"""Passing a named tuple of arrays between compiled functions by reference.

Numba copies every array's shape and strides into each call. For the table and the workspace that takes 0.1 µs, and
a frame makes dozens of calls.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class _Borrowed(types.Type):
    def __init__(self, owner: Any) -> None:
        self.dtype = owner
        super().__init__(f"borrowed {owner}")


register_model(_Borrowed)(models.PointerModel)


@intrinsic
def borrow(typing_context: Any, owner: Any) -> Any:
    """A pointer with the fields of the named tuple ``owner``. It lasts as long as the function that makes it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = cgutils.alloca_once(builder, context.get_data_type(owner))
        context.pack_value(builder, owner, arguments[0], pointer)
        # An empty instruction that hands the pointer on, so that no read of a field can be moved before that store.
        return builder.asm(ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0,~{memory}", [pointer], True)

    return _Borrowed(owner)(owner), generate


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Borrowed

    def generic_resolve(self, borrowed: _Borrowed, name: str) -> Any:
        return dict(zip(borrowed.dtype.fields, borrowed.dtype.types, strict=True)).get(name)


@lower_getattr_generic(_Borrowed)
def _read(context: Any, builder: Any, borrowed: _Borrowed, pointer: Any, name: str) -> Any:
    index = borrowed.dtype.fields.index(name)
    field = builder.load(cgutils.gep_inbounds(builder, pointer, 0, index))
    field.set_metadata("invariant.load", builder.module.add_metadata([]))  # or no loop over it would be vectorised
    return context.data_model_manager[borrowed.dtype[index]].from_data(builder, field)
