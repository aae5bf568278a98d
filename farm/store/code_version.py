"""Versions of code, for keys: the source that some modules import, however indirectly, and the libraries under it."""

import ast
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from farm.locations import CODE
from farm.store.file_digests import digest_of_file
from farm.store.keys import key_of
from farm.store.memos import read_memo, write_memo

OWN = ("solver", "rigs", "farm")
# The imports of Drapefarm's that can shape a result, with the names that they are installed under.
LIBRARIES = {
    **{name: name for name in ("av", "numba", "llvmlite", "numpy", "scipy", "ezdxf", "meshopt", "pythoncdt")},
    **dict.fromkeys(("alembic3d", "imath"), "alembic3d"),
    "charset_normalizer": "charset-normalizer",
    "DracoPy": "dracopy",
    "PIL": "pillow",
    "pxr": "usd-core",
}
_PARSER = digest_of_file(Path(__file__))
_MOST_REMEMBERED = 2000  # modules' imports


class _Imports(NamedTuple):
    names: list[str]  # dotted, of modules and of what is taken from them
    lazy: dict[str, str]  # names that it loads on first use, and imports only for the type checker


class Dependencies(NamedTuple):
    modules: dict[str, str]  # the digest of each one's source
    libraries: set[str]


@cache
def code_version(*modules: str) -> str:
    found = dependencies_of(*modules)
    return key_of(sorted(found.modules.items()), [(name, _version_of(name)) for name in sorted(found.libraries)])


@cache
def source_version(*packages: str) -> str:
    """A hash of whole packages of Drapefarm's, and of the versions of the libraries that do their arithmetic."""
    files = [file for name in packages for file in sorted((CODE / name).rglob("*.py"))]
    libraries = [_version_of(name) for name in ("numba", "numpy", "scipy")]
    return key_of(libraries, [(file.relative_to(CODE).as_posix(), digest_of_file(file)) for file in files])


def whole_version() -> str:
    """The version that a worker must share with the driver, which works out the keys."""
    return key_of(source_version(*OWN), code_version("farm.sim.pipeline"))


def dependencies_of(*modules: str) -> Dependencies:
    """Follow imports without running them. An installed library counts by its version, and other code by its source."""
    found, own = Dependencies({}, set()), {*OWN, *(name.partition(".")[0] for name in modules)}
    known = len(_parsed())
    waiting, seen = [(name, True) for name in modules], set()
    while waiting:
        if (use := waiting.pop()) in seen:
            continue
        seen.add(use)
        name, is_ours = use
        if (top := name.partition(".")[0]) not in own and (libraries := _libraries_of(top, is_ours)) is not None:
            found.libraries.update(libraries)
            continue
        for module, rest in _modules_in(name):
            digest, imports = _source_of(module)
            if module not in found.modules:
                found.modules[module] = digest
                waiting += [(each, top in OWN) for each in imports.names]
            if rest in imports.lazy:
                waiting.append((imports.lazy[rest], top in OWN))
    if len(_parsed()) > known:
        write_memo(_PARSER, CODE, dict([*_parsed().items()][-_MOST_REMEMBERED:]))
    return found


@cache
def _libraries_of(package: str, is_used_by_us: bool) -> list[str] | None:
    """The distributions that provide a package. None if it is not installed, so that its source must be hashed."""
    if package in LIBRARIES:
        return [LIBRARIES[package]]
    if is_used_by_us or package in sys.stdlib_module_names or not (spec := _spec(package)):
        return []
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(spec.origin or "").parts)
    return _distributions().get(package) if is_installed else None


_distributions = cache(metadata.packages_distributions)


@cache
def _version_of(library: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(library)
    return None


def _modules_in(name: str) -> Iterator[tuple[str, str | None]]:
    """The modules along a dotted name, each with the step that follows it."""
    steps = name.split(".")
    for count, following in enumerate([*steps[1:], None], 1):
        if not _spec(module := ".".join(steps[:count])):
            return
        yield module, following


@cache
def _spec(module: str) -> ModuleSpec | None:
    """Find a module's spec. `find_spec` alone would import the packages above it."""
    if not (parent := module.rpartition(".")[0]):
        with suppress(ValueError):  # a loaded module that has no spec
            return find_spec(module)
        return None
    folders = (above := _spec(parent)) and above.submodule_search_locations
    finders = filter(None, map(pkgutil.get_importer, folders or ()))
    return next(filter(None, (finder.find_spec(module) for finder in finders)), None)


@cache
def _source_of(module: str) -> tuple[str, _Imports]:
    spec = _spec(module)
    if not (spec and spec.origin and (file := Path(spec.origin)).is_file()):
        return "", _Imports([], {})
    digest = digest_of_file(file)
    if (name := f"{spec.parent} {digest}") not in _parsed():
        _parsed()[name] = _imports_in(file.read_bytes() if file.suffix == ".py" else b"", spec.parent or "")
    return digest, _Imports(*_parsed()[name])


@cache
def _parsed() -> dict[str, _Imports]:
    """Each module's imports, from the user's cache. Parsing them all would add a third of a second to every command."""
    return read_memo(_PARSER, CODE)


def _imports_in(source: bytes, package: str) -> _Imports:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # importing it will report that
        return _Imports([], {})
    guards = [node for node in nodes if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")]
    unrun = {inner for guard in guards for node in guard.body for inner in ast.walk(node)}
    names, lazy, bound = set(), {}, {}
    for node in nodes:
        for local, name in _bindings(node, package):
            if node in unrun:
                lazy[local] = name
            else:
                names.add(name)
                bound[local] = name
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in bound:
            names.add(f"{bound[node.value.id]}.{node.attr}")
    return _Imports(sorted(names), lazy)


def _bindings(node: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    """Each local name that an import statement binds, with the dotted name that it stands for."""
    if isinstance(node, ast.Import):
        yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        with suppress(ImportError):  # a relative import that leads nowhere
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((alias.asname or alias.name, f"{module}.{alias.name}") for alias in node.names)
