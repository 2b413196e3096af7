"""What numba lacks to keep a run's state on the stack, and to pass it by its address.

None of it changes what a kernel computes, only the time to compile it and to run it.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_cast,
    lower_getattr_generic,
    models,
    register_model,
)


class _Reference(types.Type):
    """The address of a named tuple, whose fields are read as the tuple's own are."""

    def __init__(self, target: Any) -> None:
        self.target, self.stored = target, types.Tuple([*map(_stored, target)])
        super().__init__(f"Reference({target})")


def _stored(field: Any) -> Any:
    if isinstance(field, types.BaseNamedTuple):
        return _Reference(field)
    # LLVM cannot follow a single bit through memory, but it can follow a byte.
    return types.uint8 if field == types.boolean else field


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        address = manager.lookup(reference.stored).get_value_type().as_pointer()
        super().__init__(manager, reference, address)  # type: ignore[no-untyped-call]


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:  # type: ignore[override]
        place = reference.target.fields.index(name)
        is_flag = reference.target[place] == types.boolean
        return types.boolean if is_flag else reference.stored[place]


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, reference: Any, address: Any, name: str) -> Any:
    place = reference.target.fields.index(name)
    field = builder.load(cgutils.gep_inbounds(builder, address, 0, place))
    is_flag = reference.target[place] == types.boolean
    return cgutils.as_bool_bit(builder, field) if is_flag else field


@lower_cast(types.BaseNamedTuple, _Reference)  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, target: Any, reference: Any, value: Any) -> Any:
    fields = [
        context.cast(builder, builder.extract_value(value, place), target[place], kind)
        for place, kind in enumerate(reference.stored)
    ]
    return _variable(builder, context.make_tuple(builder, reference.stored, fields))


@intrinsic
def _by_reference(typing_context: Any, value: Any) -> Any:
    """Return a named tuple as its address, which is valid until the caller returns.

    numba would pass each of a run's 250 machine words as an argument to every piece of
    the loop, and compiling those calls takes seconds.
    """
    reference = _Reference(value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], value, reference)

    return reference(value), generate


by_reference: Any = (lambda value: value) if numba.config.DISABLE_JIT else _by_reference  # type: ignore[attr-defined]


@intrinsic
def on_stack(typing_context: Any, records: Any) -> Any:
    """Copy an array of one record to the caller's stack.

    The compiler then knows that nothing else reads or writes the record. It keeps the
    fields in registers, and drops the branches that a constant field rules out.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = builder.load(_first_record(context, builder, records, arguments[0]))
        copy = context.make_array(records)(context, builder, arguments[0])
        copy.data = builder.bitcast(_variable(builder, fields), copy.data.type)
        copy.nitems = context.get_constant(types.intp, 1)
        copy.shape = cgutils.pack_array(builder, [copy.nitems])
        return copy._getvalue()

    return records(records), generate


@intrinsic
def write_back(typing_context: Any, copy: Any, records: Any) -> Any:
    """Write what `on_stack` made back to the array that it came from."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, target = (_first_record(context, builder, copy, a) for a in arguments)
        builder.store(builder.load(source), target)
        return context.get_dummy_value()

    return types.none(copy, records), generate


def _first_record(context: Any, builder: Any, kind: Any, records: Any) -> Any:
    """Return its address, typed by its fields: numba would copy it byte by byte."""
    fields = [context.get_data_type(field) for _, field in kind.dtype.members]
    data = context.make_array(kind)(context, builder, records).data
    return builder.bitcast(data, ir.LiteralStructType(fields).as_pointer())


def _variable(builder: Any, value: Any) -> Any:
    with builder.goto_entry_block():
        address = builder.alloca(value.type)
    builder.store(value, address)
    return address
