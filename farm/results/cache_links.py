"""`caches/`: for each sim, links to its latest caches in the store."""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from farm.store.result_store import Store, file_name
from farm.store.shared_disk import is_copy, names_in

CACHES = "caches"


def stage_path(store: Store, name: str) -> Path:
    """The path of a shot's or a crowd's USD stage."""
    return store.root / CACHES / file_name(name) / f"{file_name(name)}.usda"


def layer_path(store: Store, shot: str) -> Path:
    return stage_path(store, shot).with_suffix(".layer.usda")


def link_caches(store: Store, names: Sequence[str], files: Iterable[Path], earlier: Sequence[str] = ()) -> list[Path]:
    """Make `caches/<names>/` link to these stored files and to no others. Returns the user's files that are in the way.

    `earlier` are the keys of the sim's last results. Copying a folder may have turned their links into files.
    """
    folder, wanted = store.root.joinpath(CACHES, *map(file_name, names)), {file.name: file for file in files}
    up, in_the_way = "../" * (1 + len(names)), []
    missing = {name: up + "/".join(file.parts[len(store.root.parts) :]) for name, file in wanted.items()}
    for name in names_in(folder):
        old = folder / name
        if (target := _target_of(old)) and target == missing.get(name):
            del missing[name]
        elif _is_our_link(old):
            old.unlink(missing_ok=True)
        elif not target and _is_stored(store, old, earlier, wanted.get(name)):
            (shutil.rmtree if old.is_dir() else Path.unlink)(old)
        elif name in wanted:
            in_the_way.append(old)
    for name, target in missing.items():
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (folder / name).symlink_to(target)
    return in_the_way


def remove_dead_links(store: Store) -> None:
    """Remove links to pruned results, and the folders that this empties."""
    for folder, _, names in os.walk(caches := store.root / CACHES, topdown=False):
        for link in (Path(folder, name) for name in names):
            with suppress(OSError):
                if _is_our_link(link) and not link.exists():
                    link.unlink()
                    for above in link.relative_to(caches).parents[:-1]:
                        (caches / above).rmdir()


def linked_keys(store: Store) -> set[str]:
    """The keys that the links in the folders of `caches/` lead to, not counting their subfolders."""
    links = (store.root / CACHES).glob("*/*")
    return {Path(_target_of(link)).parent.name for link in links if _is_our_link(link)}


def _target_of(path: Path) -> str:
    """Empty if it is not a link."""
    with suppress(OSError):
        return os.readlink(path)  # noqa: PTH115  # a Path would cost more than the call
    return ""


def _is_our_link(path: Path) -> bool:
    steps = Path(_target_of(path)).parts
    return steps[-4:-2] in (("store", "sim"), ("store", "bones")) and steps[-1] == path.name


def _is_stored(store: Store, path: Path, keys: Sequence[str], successor: Path | None) -> bool:
    """Whether a file is a copy of a stored one. The whole store is searched only if a link needs its place."""
    kind = successor.parts[-3] if successor else "sim"
    folders = (store.folder(kind, key) for key in chain(keys, store.keys(kind) if successor else ()))
    return any(is_copy(path, folder / path.name) for folder in folders)
