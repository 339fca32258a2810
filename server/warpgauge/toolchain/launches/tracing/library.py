"""What calls of CUDA and of other libraries do, in place of their code."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from warpgauge.model.expressions import Source, Value, constant_of, inputs_of
from warpgauge.toolchain.launches.gimple.functions import Variable
from warpgauge.toolchain.launches.gimple.types import Type
from warpgauge.toolchain.launches.tracing.memory import Address, Holding
from warpgauge.toolchain.launches.tracing.properties import BY_ATTRIBUTE, device_property
from warpgauge.toolchain.launches.tracing.state import State
from warpgauge.toolchain.launches.tracing.storage import Storage, spread

# A C function, or one of cuda_runtime.h's overloads.
_CUDA = r"(?:_ZL?\d+)?cu(?:da)?"
QUERY = re.compile(rf"{_CUDA}(?:GetDeviceProperties|Device(?:GetAttribute|ComputeCap)|FuncGetAttr|Occupancy)")
SETS_ATTRIBUTE = re.compile(rf"{_CUDA}(?:Func|Kernel)SetAttribute")
_ANY_CUDA = re.compile(rf"{_CUDA}[A-Z]|cu(?:blas|dnn|rand|fft|sparse|solver)|nccl")
_GIVES_HANDLE = re.compile(rf"{_CUDA}Get(?:FuncBySymbol|Kernel)|cuKernelGetFunction")
_STANDARD = re.compile(r"_Z(?:N?K?(?:S[a-z]|9__gnu_cxx)|n[wa]|d[la])")
_FROM_LIST = re.compile(r"_ZNSt6vectorI([ijlmxy])SaI\w+?EEC\dESt16initializer_list")
_READS_ONLY = re.compile(r"_ZNSo|_ZSt(?:ls|16__ostream)|(?:__)?f?(?:printf|puts)")
_COPIES_BYTES = re.compile(r"[Mm]em(?:cpy|move|set)|read")
_WAITS = re.compile(r"Synchronize|Query|Mem(?:cpy|set)|Free")
_RUNS_USERS_CODE = re.compile(r"Ul\w+?E\d*_|^pthread_|^_ZNSt6thread|^qsort")  # the first is a lambda's type
_ATTRIBUTES = "attributes of "
_POINTER_BYTES = 8
_ANSWERS = (Source.PROPERTY, Source.DEVICE_QUERY, Source.KERNEL_QUERY)


def is_modelled(name: str) -> bool:
    return bool(_ANY_CUDA.match(name) or _FROM_LIST.match(name))


def is_template_library(name: str) -> bool:
    """These ask about the device for their own launches, in very long chains of calls."""
    return bool(re.match(r"_ZZ?NK?(?:6thrust|3cub|4cuda(?!3std))", name))


def is_standard(name: str) -> bool:
    return bool(_STANDARD.match(name))


def attributes_of(kernel: Value) -> Value:
    """Where the attributes that have been set for a kernel are kept."""
    return spread(kernel, lambda address: Address(_ATTRIBUTES + address.name))


def _holds_attributes(_: State, owner: str) -> bool:
    return owner.startswith(_ATTRIBUTES)


def called(storage: Storage, state: State, name: str, arguments: Sequence[Value]) -> Value:
    """Applies a call whose body is not followed, and returns its result."""
    if name.startswith("__warpgauge_unknown"):
        return storage.fresh(Source.COMPUTED)
    if _ANY_CUDA.match(name):
        return _cuda_call(storage, state, name, arguments)
    if (listed := _FROM_LIST.match(name)) and _fill_vector(storage, state, arguments, listed[1]):
        return 0
    reached = storage.reachable(state, arguments)
    seen = [cell.value for each in reached for cell in storage.contents(state, each.name).cells.values()]
    given = [each for each in (*arguments, *seen) if not isinstance(each, Address)]
    is_users = not is_standard(name) if name.startswith("_Z") else name in storage.globals.functions
    if not _READS_ONLY.match(name):
        if is_users or _RUNS_USERS_CODE.search(name):
            storage.escape(state, *arguments)
            storage.forget_all(state, storage.is_shared)
        # A const member leaves its own object alone.
        for address in storage.reachable(state, arguments[1:]) if name.startswith("_ZNK") else reached:
            _overwrite(storage, state, name, address)
    is_about_device = any(each.source in _ANSWERS for each in inputs_of(*given)) or any(
        storage.contents(state, each.name).holds for each in reached
    )
    source = Source.CALL if is_users else Source.COMPUTED if _is_arithmetic(name) else Source.PLAIN
    return storage.fresh(Source.KERNEL_QUERY if is_about_device else source, name if is_users else "", given)


def checked(storage: Storage, state: State, arguments: Sequence[Value]) -> None:
    """Applies a function that is given a status. It is taken to change nothing but its arguments."""
    for address in storage.reachable(state, arguments):
        storage.forget(state, address)


def _overwrite(storage: Storage, state: State, function: str, address: Address) -> None:
    """A copy of bytes may run on past the member at which it starts."""
    storage.forget(state, Address(address.name) if _COPIES_BYTES.search(function) else address)


def _is_arithmetic(name: str) -> bool:
    return bool(
        re.match(r"__builtin_|\.|l*(?:ceil|floor|round|rint|sqrt|cbrt|pow|log|exp|fmin|fmax|ffs|abs)", name)
    )


def _cuda_call(storage: Storage, state: State, name: str, arguments: Sequence[Value]) -> Value:
    outputs = [each for each in arguments if isinstance(each, Address)]
    if SETS_ATTRIBUTE.match(name) and len(arguments) >= 3:
        # The driver's cuKernelSetAttribute takes its kernel last.
        order = (2, 0, 1) if name.startswith("cuKernel") else (0, 1, 2)
        kernel, attribute, value = (arguments[n] for n in order)
        place = storage.element(state, attributes_of(kernel), attribute)
        if any(each.name[0] == "*" for each in storage.targets(spread(kernel, lambda each: each))):
            storage.forget_all(state, _holds_attributes)
        storage.store(state, place, value, None)
        return storage.fresh(Source.OPT_IN)
    if "DeviceReset" in name:
        storage.forget_all(state, _holds_attributes)
    if _GIVES_HANDLE.match(name) and len(arguments) == 2:
        storage.store(state, spread(arguments[0], lambda address: address), arguments[1], _POINTER_BYTES)
    elif "DeviceGetAttribute" in name and outputs and len(arguments) > 1:
        number = constant_of(arguments[1])
        storage.store(
            state, outputs[0], device_property(BY_ATTRIBUTE.get(number or 0, f"attribute {number}")), 4
        )
    elif QUERY.match(name):
        for address in outputs:
            if "ComputeCap" in name:
                storage.store(
                    state, address, device_property("major" if address is outputs[0] else "minor"), 4
                )
            elif "Occupancy" in name:
                storage.store(state, address, storage.fresh(Source.KERNEL_QUERY), None)
            else:
                storage.forget(state, address, Holding(address.path, "Properties" in name))
    elif "Launch" not in name:
        written = arguments[:1] if "Memcpy" in name else arguments
        for address in [address for each in written for address in storage.pointed_at(state, each)]:
            _overwrite(storage, state, name, address)
        if _WAITS.search(name) or not name.startswith(("cuda", "_Z")):
            storage.forget_all(state, storage.is_device_writable)
    return storage.fresh(Source.STATUS)


def _fill_vector(storage: Storage, state: State, arguments: Sequence[Value], element: str) -> bool:
    """A std::vector that is made from a list of numbers."""
    vector, listed, *_ = *arguments, 0, 0
    if not isinstance(vector, Address) or not isinstance(listed, Address):
        return False
    first, length = (storage.load(state, listed.then(name), None) for name in ("_M_array", "_M_len"))
    if not isinstance(first, Address) or not isinstance(length, int):
        return False
    start = Address(storage.new_owner(storage.name_of(vector.name)))
    storage.variables[start.name] = Variable(Type(), length)
    state.memory[start.name] = replace(storage.contents(state, first.name), has_escaped=False)
    storage.store(state, vector, start, _POINTER_BYTES)
    end = start.plus(length * (4 if element in "ij" else 8))
    storage.store(state, vector.plus(_POINTER_BYTES), end, _POINTER_BYTES)
    return True
