"""The classes whose objects a carried accumulator may hold.

They come from the function's own code and never from a caller. Each can be rebuilt from its
attributes alone, with none of its methods run.
"""

from __future__ import annotations

import enum
import functools
import gc
import sys
import types
from collections import defaultdict
from dataclasses import is_dataclass
from typing import Any

from udfgate._run.failures import INSTALLED

_HEAP_TYPE = 1 << 9
_HOOKS = ("__del__", "__setstate__", "__getnewargs__", "__getnewargs_ex__")
_CODE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
_MOST_SAMPLED = 10_000


class KnownClasses:
    def __init__(self, func: Any, new_accumulator: Any) -> None:
        self._package = type(func).__module__.partition(".")[0]
        self._names: dict[type, str] = {}
        self._visited: set[int] = set()
        # The classes that a new accumulator's defaultdicts make.
        self.factories: set[type] = set()
        for kind in type(func).__mro__:
            self._search(sys.modules.get(kind.__module__))
            self._search(kind)
        # A class that is local to a function can only be found from an object of it.
        pending = [new_accumulator]
        for value in pending:
            self._search(type(value))
            if type(value) is defaultdict and isinstance(value.default_factory, type):
                self.factories.add(value.default_factory)
                self._search(value.default_factory)
            if len(pending) < _MOST_SAMPLED and not isinstance(value, _CODE):
                pending += gc.get_referents(value)

        self._by_name = {name: kind for kind, name in self._names.items()}
        # Only one class may answer to a name, or another would come back in its place.
        self._names = {kind: name for name, kind in self._by_name.items()}

    def name_of(self, kind: type) -> str | None:
        return self._names.get(kind)

    def find(self, name: str) -> type | None:
        """Find a class by `module:name`, or by its name alone if its file has been renamed."""
        if name in self._by_name:
            return self._by_name[name]
        same = [kind for kind in self._names if kind.__qualname__ == name.partition(":")[2]]
        return same[0] if len(same) == 1 else None

    def _is_own(self, module: Any) -> bool:
        name, file = getattr(module, "__name__", ""), getattr(module, "__file__", None)
        package = name.partition(".")[0]
        if package in ("udfgate", "pyflink"):
            return False
        return package == self._package or (
            isinstance(file, str) and not file.startswith(INSTALLED)
        )

    def _search(self, holder: Any) -> None:
        if id(holder) in self._visited:
            return
        self._visited.add(id(holder))
        if issubclass(type(holder), type):
            module = sys.modules.get(holder.__module__)
            is_own = self._is_own(module)
            if _is_record(holder) or (_is_plain(holder) and (is_own or is_dataclass(holder))):
                self._names[holder] = f"{holder.__module__}:{holder.__qualname__}"
            if is_own:
                self._search(module)
        else:
            is_own = issubclass(type(holder), types.ModuleType) and self._is_own(holder)
        if is_own:
            for member in list(vars(holder).values()):
                if issubclass(type(member), (type, types.ModuleType)):
                    self._search(member)


def _is_record(kind: type) -> bool:
    return issubclass(kind, enum.Enum) or (issubclass(kind, tuple) and hasattr(kind, "_make"))


def _is_plain(kind: type) -> bool:
    # A frozen dataclass with slots gets a __setstate__ that only sets its fields.
    hooks = _HOOKS[:1] if is_dataclass(kind) else _HOOKS
    return (
        all(base.__flags__ & _HEAP_TYPE for base in kind.__mro__[:-1])
        and not any("__new__" in vars(base) for base in kind.__mro__[:-1])
        and not any(hasattr(kind, hook) for hook in hooks)
    )


@functools.cache
def slot_names(kind: type) -> tuple[str, ...]:
    return tuple(
        name
        for base in kind.__mro__
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    )
