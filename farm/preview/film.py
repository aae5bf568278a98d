"""Animated WebP, which needs no video codec."""

import io
from collections.abc import Iterator, Sequence

from PIL import Image, WebPImagePlugin


def encoded_film(stills: Sequence[Image.Image], milliseconds: float) -> bytes:
    """Naming the plug-in saves Pillow from importing all its others."""
    options = {"duration": round(milliseconds), "method": 0, "quality": 75, "kmax": 1}
    stills[0].save(
        file := io.BytesIO(), WebPImagePlugin.WebPImageFile.format, save_all=True, append_images=stills[1:], **options
    )
    return file.getvalue()


def stills_of(film: Image.Image) -> Iterator[tuple[int, Image.Image]]:
    """A film's stills, each with the millisecond at which it ends. WebP stores equal stills in a row as one."""
    clock = 0
    for number in range(getattr(film, "n_frames", 1)):
        film.seek(number)
        still = film.convert("RGB")
        yield (clock := clock + film.info.get("duration", 0)), still
