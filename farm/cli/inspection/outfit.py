"""Make an outfit of a file's garments: leave out the alternatives, and give each garment the trim that lies on it."""

from collections.abc import Mapping

import numpy as np

from farm.cli.inspection.parts import Part
from farm.cli.inspection.roles import STAND_IN, Guess, may_be_trim

# Lengths are in heights of the character, and shares are of the smaller part's area.
SAME_PLACE, SAME_SHARE = 0.0005, 0.15  # two garments that coincide so far cannot be worn together
TRIM_REACH, TRIM_SHARE = 0.02, 0.7
LEAST_TRUNK = 0.03  # the area of the body on its trunk, below which that skin was deleted; a person has over 0.1
PARTLY_EMPTY = 0.1  # as `Part.empty`: a coat whose sleeves hold nothing has more, and a cape has less
LARGEST_TRIM = 0.5  # of a garment's area: a larger part that is a garment itself is a layer of its own


def as_one_outfit(guesses: Mapping[Part, Guess]) -> dict[Part, Guess]:
    """The same parts, with the guesses that follow from what else is worn. Only the surest garments are simulated."""
    guesses = _on_a_missing_trunk(guesses)
    found, worn = dict(guesses), list[Part]()
    least_doubt = min((each.doubt for each in guesses.values() if each.role == "garment"), default=0)
    for part in sorted(guesses, key=lambda part: -part.area):
        guess = guesses[part]
        if guess.doubt > least_doubt:
            remedy = "to simulate it, name it in a garment's `parts`" + " and in the character's" * guess.lacks_skin
            found[part] = Guess("body", f"may be cloth, but no name says so, and it stays skinned; {remedy}")
        elif guess.role == "garment" or (guess.role == "body" and may_be_trim(part)):
            gaps = {garment: garment.distances_to(part.samples) for garment in worn}
            found[part] = _beside(part, guess, gaps, guesses)
            worn += [part] * (found[part].role == "garment")
    return found


def _on_a_missing_trunk(guesses: Mapping[Part, Guess]) -> Mapping[Part, Guess]:
    """A coat that lies mostly on other clothes would still fall, if the body has no trunk to hang it on."""
    if sum(part.area * part.on_trunk for part, guess in guesses.items() if guess.role == "body") > LEAST_TRUNK:
        return guesses
    coats = [part for part, guess in guesses.items() if guess == Guess("garment") and part.empty > PARTLY_EMPTY]
    return {**guesses, **dict.fromkeys(coats, STAND_IN)}


def _beside(part: Part, guess: Guess, gaps: dict[Part, np.ndarray], guesses: Mapping[Part, Guess]) -> Guess:
    """`gaps` are from the part's samples to each larger garment that is worn."""
    for garment, own in sorted(gaps.items(), key=lambda each: np.median(each[1])):
        if guess.role == "garment" and np.mean(own < SAME_PLACE) > SAME_SHARE:
            remedy = "to wear it instead, put its name in that garment's `parts`"
            return Guess(
                "spare", f"is in the same place as {garment.name!r}, and is left out as an alternative; {remedy}"
            )
        is_layer = guess.role == "garment" and part.area > LARGEST_TRIM * garment.area
        is_loose = not guesses[garment].lacks_skin  # or it follows the skin, as skinned trim does
        if is_loose and not is_layer and np.mean(own < TRIM_REACH) > TRIM_SHARE:
            return Guess("trim", carrier=garment.name)
    return guess
