"""An input file, identified by its contents and by the version of the code that reads it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from farm.errors import FarmError, HostError
from farm.store.code_version import code_version
from farm.store.file_digests import DigestedFile, FileDigests
from farm.store.keys import digest_of, key_of
from farm.store.plugins import version_of
from rigs.errors import InputError
from rigs.formats import READERS, studio_readers
from rigs.formats.fbx.blender import blender_version
from rigs.formats.files import sequence
from rigs.formats.files.dependencies import member_files


@dataclass(frozen=True)
class InputFile:
    """A file that a stage reads. Of its path only the suffix is hashed, so a library can be moved."""

    path: Path
    digest: str
    reader: str  # the version of the code that reads it
    parts: tuple[DigestedFile, ...] = field(compare=False)  # the files that went into the digest
    take: str | None = None  # that its name in the job gives, as in edit.glb#walk

    @classmethod
    def read(cls, path: Path, digests: FileDigests, take: str | None = None) -> Self:
        try:
            files = member_files(path)
            if files[0].exists() and not files[0].is_file():
                raise FarmError(f"{path}: is not a file; name a file, or for clips a pattern such as mocap/*.bvh")
            parts = tuple(part for file in files for part in digests.parts(file))
            numbers = list(sequence.frames_of(path)) if files[0] != path else None
            kind, reader = _reader_of(files[0].suffix.lower())
            digest = digest_of(kind, numbers, [part.digest for part in parts], *[take] * bool(take))
            return cls(path, digest, reader, parts, take)
        except InputError as problem:
            raise FarmError(str(problem)) from None
        except UnicodeError:
            raise FarmError(f"{path}: this locale cannot spell the name; set LC_ALL=C.UTF-8") from None
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            remedy = "paths are relative to the job file" if missing else "check the file and its permissions"
            raise FarmError(f"{error.filename or path}: cannot be read ({error.strerror}); {remedy}") from None

    @property
    def key(self) -> str:
        return self.digest + self.reader

    @property
    def size(self) -> int:
        return sum(part.stamp.size for part in self.parts)

    def confirm_reader(self) -> None:
        if _reader_of(self.parts[0].path.suffix.lower())[1] != self.reader:
            raise HostError(
                f"{self.path}: this host would read it with other software than the driver has; "
                "install the same readers, libraries and Blender on both"
            )

    def confirm_unchanged(self) -> None:
        """Raise FarmError if the contents have changed, so that no result is stored under the wrong key.

        A file that was only touched, or is another host's copy, has other times and the same contents.
        """
        with suppress(FarmError):
            if InputFile.read(self.path, FileDigests(self.parts), self.take).digest == self.digest:
                return
        raise FarmError(f"{self.path}: changed while the job ran; run the job again")


@cache
def _reader_of(suffix: str) -> tuple[str, str]:
    """The name that a digest has for this file type, and the version of the code that reads it."""
    modules = [f"rigs.formats.{READERS[suffix][0]}"] if suffix in READERS else []
    if suffix == ".obj":
        modules.append("rigs.formats.obj.sequence")
    if suffix == ".fbx":
        return suffix, key_of(code_version(*modules, "rigs.formats.fbx.in_blender"), blender_version())
    if entry := studio_readers().get(suffix):
        with suppress(Exception):  # a broken plug-in is reported by the sim that uses it
            version = version_of(entry, entry.load())
            return suffix if modules else f"{suffix} {version}", key_of(version, code_version(*modules, entry.module))
    return suffix, code_version(*modules)
