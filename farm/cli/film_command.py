"""The `film` command."""

import json
import sys
from fnmatch import fnmatchcase
from typing import Annotated

import typer

from farm.cli.exit_status import NOT_RUN
from farm.cli.options import Folder, option, store_at
from farm.errors import JobError


def film(
    folder: Folder,
    shots: Annotated[
        list[str] | None, typer.Argument(metavar="[SHOT]...", help="Names or patterns. Default: all but wedges.")
    ] = None,
    width: Annotated[int | None, option("PIXELS", "The film's width. Default: the job's, or the camera's.")] = None,
) -> None:
    """Make an MP4 of each shot of a folder's last job, through its camera. It simulates nothing."""
    from farm.job.reader import read_job
    from farm.job.section import suggest
    from farm.results.last_job import last_job
    from farm.results.report.wording import printable
    from farm.run.films import casts_of, confirm_encoder, films_of

    def say(line: str) -> None:
        print(printable(line), file=sys.stderr)

    confirm_encoder()
    job, overrides = last_job(store := store_at(folder))
    if width is not None:
        overrides.append(f"output.film={json.dumps({'width': width})}")
    casts = casts_of(source := read_job(job, overrides))
    chosen = {} if shots else {name: cast for name, cast in casts.items() if not cast[0].wedge}
    for pattern in shots or ():
        if not (
            matched := {name: cast for name, cast in casts.items() if name == pattern or fnmatchcase(name, pattern)}
        ):
            raise JobError(f"{pattern}: is not a shot of {job}; {suggest(pattern, casts)}")
        chosen |= matched
    if not chosen:
        raise JobError(
            f"{job}: has no shot to film; add one under `shots`, or name a wedge's variants, as in 'sh010@*'"
        )
    status = 0
    for made in films_of(source, store, chosen.values(), say):
        if made.copy:
            print(printable(str(made.copy)))
        for problem in made.problems:
            say(problem)
            status = NOT_RUN
    raise typer.Exit(status)
