"""Imports the modules that a gateway's sources name."""

from __future__ import annotations

import importlib
import importlib.util
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

from udfgate._run.failures import format_frames, summary, users_frames
from udfgate._worker.pinning import PinnedFiles

log = logging.getLogger("udfgate")

_NEVER_UDF_MODULES = re.compile(
    r"(^|/)(tests?/|(test_[^/]*|[^/]*_test|tests?|conftest|setup|noxfile|__main__)\.py$|\.)"
)
_DECLARES = re.compile(rb"\bud(?:t|a|ta)?f\b")
_IMPORTS = re.compile(rb"^[ \t]*(?:from|import)[ \t]+([^\n#(]*(?:\([^)]*)?)", re.MULTILINE)


class LoadError(Exception):
    """Says why loading failed, and what to do."""


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    """Turn whatever the block raises into a LoadError that has only the user's frames."""
    try:
        yield
    except LoadError:
        raise
    except BaseException as error:
        lines = [f"{doing}: {summary(error, 1024)}"]
        if isinstance(error, ModuleNotFoundError) and error.name:
            lines.append(
                f"{sys.executable} has no package {error.name.partition('.')[0]!r}"
                if error.name.partition(".")[0] not in sys.modules
                else f"The interpreter is {sys.executable}"
            )
            lines[-1] += ". Install it there, or use --requirements, --path or --python."
        elif isinstance(error, SyntaxError):
            version = sys.version.split()[0]
            lines.append(f'  File "{error.filename}", line {error.lineno}')
            lines.append(f"    {(error.text or '').strip()[:200]}")
            lines.append(f"The interpreter is {sys.executable}, Python {version}.")
        elif isinstance(error, SystemExit):
            lines.append('Move code that runs the file under `if __name__ == "__main__":`.')
        lines.append(format_frames(users_frames(error.__traceback__)).rstrip())
        if cause := error.__cause__:
            lines.append(f"Caused by {summary(cause, 1024)}")
            lines.append(format_frames(users_frames(cause.__traceback__)).rstrip())
        raise LoadError("\n".join(filter(None, lines))) from None


def import_sources(
    sources: Sequence[str], import_paths: Sequence[str], pinned: PinnedFiles
) -> list[tuple[str, ModuleType]]:
    """Give each module with the name that its functions answer to."""
    paths = [source for source in sources if os.path.isabs(source)]
    folders = [path if pinned.is_folder(path) else os.path.dirname(path) for path in paths]
    packages = [package for folder in folders if (package := _top_package(folder, pinned))]
    above_packages = [os.path.dirname(package) for package in packages]
    # The first two entries are udfgate and the PyFlink stand-in.
    sys.path[2:2] = dict.fromkeys([*folders, *import_paths, *above_packages])
    for root in [*folders, *packages, *import_paths]:
        pinned.add_root(root)

    modules = []
    for source in sources:
        if source not in paths:
            modules.append((source, _import_module(source, pinned)))
        elif pinned.is_folder(source):
            modules += [_import_file(path, pinned) for path in _udf_files(source, pinned)]
        elif pinned.exists(source):
            modules.append(_import_file(source, pinned))
        else:
            raise LoadError(f"{source} does not exist: name a .py file, a folder or a module")
    return modules


def _top_package(folder: str, pinned: PinnedFiles) -> str | None:
    """Give the outermost package that holds this folder, if it is a package."""
    parent, name = os.path.split(folder)
    if not (name.isidentifier() and pinned.exists(os.path.join(folder, "__init__.py"))):
        return None
    return _top_package(parent, pinned) or folder


def _import_module(name: str, pinned: PinnedFiles) -> ModuleType:
    with users_code(f"cannot import {name}"):
        spec = importlib.util.find_spec(name.partition(".")[0])
        if spec is None:
            raise LoadError(
                f"{name} is not a file, a folder, or a module that {sys.executable} can import; "
                "check the spelling, or add its folder with --path"
            )
        for root in spec.submodule_search_locations or [str(spec.origin)]:
            pinned.add_root(root)
        return importlib.import_module(name)


def _import_file(path: str, pinned: PinnedFiles) -> tuple[str, ModuleType]:
    folder = os.path.dirname(path)
    top = _top_package(folder, pinned)
    parts = os.path.splitext(os.path.relpath(path, os.path.dirname(top) if top else folder))[0]
    name = parts.replace(os.sep, ".").removesuffix(".__init__")
    sys.argv[:] = [path]  # Job files parse their command line.
    with users_code(f"cannot load {path}"):
        if _origin(name) == path:
            return name, importlib.import_module(name)
        # Another module has this name, such as the standard library's `types`.
        spec = pinned.spec(f"{name.replace('.', '_')}_{len(sys.modules)}", path)
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)  # type: ignore[union-attr]
        return name, module


def _origin(name: str) -> str | None:
    package = name.rpartition(".")[0]
    if package and _origin(package) is None:
        return None
    if module := sys.modules.get(name):
        return getattr(module, "__file__", None)
    if package and not hasattr(importlib.import_module(package), "__path__"):
        return None
    spec = importlib.util.find_spec(name)
    return spec.origin if spec else None


def _udf_files(folder: str, pinned: PinnedFiles) -> list[str]:
    """Give a folder's files that declare functions, or that import files that do."""

    def in_package(path: str) -> bool:
        parent = os.path.dirname(path)
        return parent == folder or (
            os.path.join(parent, "__init__.py") in pinned.files and in_package(parent)
        )

    candidates = [
        path
        for path in sorted(pinned.files)
        if path.startswith(os.path.join(folder, ""))
        and in_package(path)
        and not _NEVER_UDF_MODULES.search(os.path.relpath(path, folder))
    ]
    imported = {
        path: set(re.findall(rb"\w+", b" ".join(_IMPORTS.findall(pinned.files[path]))))
        for path in candidates
    }
    declaring = {path for path, source in pinned.files.items() if _DECLARES.search(source)}
    while True:
        names = {os.fsencode(_last_name(path)) for path in declaring}
        more = {path for path in candidates if imported[path] & names} - declaring
        if not more:
            break
        declaring |= more
    skipped = [p for p in candidates if p not in declaring and pinned.files[p].strip()]
    if skipped:
        listed = ", ".join(os.path.relpath(path, folder) for path in skipped)
        log.info("not searched for functions, since they do not mention udf: %s", listed)
    return [path for path in candidates if path in declaring]


def _last_name(path: str) -> str:
    return os.path.basename(path.removesuffix(".py").removesuffix(os.sep + "__init__"))
