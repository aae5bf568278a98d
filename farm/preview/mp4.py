"""MP4 files that any player opens: H.264 in 8-bit 4:2:0, tagged as BT.709, with the index before the frames."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

_BT709, _VIDEO_RANGE = 1, 1  # FFmpeg's numbers
# Frequent key frames and no B-frames let a player step backward. A fixed count of threads gives any host equal bytes.
_X264 = {"preset": "veryfast", "crf": "18", "g": "12", "bf": "0", "threads": "4"}


def write_mp4(path: Path, pictures: Iterable[np.ndarray], size: tuple[int, int], fps: float) -> None:
    """The pictures are RGBA, and their width and height are even."""
    with av.open(str(path), "w", "mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), _X264)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.thread_type = *size, "yuv420p", "FRAME"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range = _VIDEO_RANGE
        converter = av.video.reformatter.VideoReformatter()
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_numpy_buffer(picture, "rgba")
            frame = converter.reformat(frame, format="yuv420p", dst_colorspace=_BT709, dst_color_range=_VIDEO_RANGE)
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
