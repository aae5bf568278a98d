"""The folder of textures beside a cache: embedded images are written there, and files are linked."""

import re
from pathlib import Path

from rigs.formats.contents.material import UDIM, Image


def textures_folder(cache: Path) -> Path:
    """`skirt_textures`, for `skirt.usdc` and for the folder `skirt_obj`."""
    return cache.with_name(
        f"{cache.name.removesuffix('_obj' if cache.name.endswith('_obj') else cache.suffix)}_textures"
    )


def add_texture(cache: Path, image: Image) -> str:
    """Put an image in a cache's folder, unless it is there, and return its path from the cache's own folder."""
    folder, (stem, _, suffix) = textures_folder(cache), image.name.rpartition(".")
    stem = UDIM.join(re.sub(r"[^\w.-]", "_", part, flags=re.ASCII)[:80] for part in stem.split(UDIM))
    folder.mkdir(exist_ok=True)
    while True:
        files = {folder / f"{stem}.{suffix}".replace(UDIM, number): contents for number, contents in image.tiles}
        if all(_holds(file, contents) for file, contents in files.items() if file.exists()):
            break
        stem = f"_{stem}"  # another image has that name
    for file, contents in files.items():
        if not file.exists():
            file.symlink_to(contents) if isinstance(contents, Path) else file.write_bytes(contents)
    return f"{folder.name}/{stem}.{suffix}"


def _holds(file: Path, contents: Path | bytes) -> bool:
    return file.samefile(contents) if isinstance(contents, Path) else file.read_bytes() == contents
