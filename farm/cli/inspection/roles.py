"""Guess from its measures and its names whether one part of a character's file is body, a garment or hair."""

import re
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from farm.cli.inspection.parts import Part

# Lengths are in heights of the character. A person's skin has an area of 0.6.
MIN_AREA = 0.03  # of a garment's largest piece; eyes, straps and plates are smaller
MIN_TRIM = 0.004  # the area of a loose piece, below which it stays with the body unexamined
MIN_DROP, CAPE_DROP = 0.1, 0.25  # from top to hem: of any garment, and of one that a single joint carries
SHEET_BORDER, CARDS_BORDER = 1.0, 10.0  # as `Part.border`: a shirt has 4, and a hundred hair cards have 50
MIN_CARDS = 6
ENCLOSED = 0.25  # as `Part.enclosed`: a gown has this much skin in it, and a tight shirt has 0.8
EMPTY = 0.3  # as `Part.empty`: a dress has more if the skin under its bodice was deleted
ON_TRUNK = 0.03  # as `Part.on_trunk`: trousers have more, and a bare limb has less
JOINED = 0.1  # as `Part.joined`: a separate piece of skin has more
CUFFS = 0.1  # of a garment's area: the most that its collar, cuffs and hems have on the head, the hands and the feet

# Words in the name of an object or of its material. They only decide what its shape leaves open.
_WORDS = {
    "cloth": r"cloth|clothes|clothing|outfit|uniform|top|bottom|\w*shirt|polo|blouse|sweater|jumper|pullover|cardigan|"
    r"hoodie|hoody|jacket|blazer|\w*coat|vest|\w*suit|tunic|dress|gown|robe|kimono|\w*skirt|\w*pant|trouser|jean|short|"
    "cape|cloak|poncho|apron|onepiece",
    "trim": "button|zip|zipper|pocket|collar|cuff|hood|tie|lining",
    "armour": "armor|armour|plate|mail|helmet|shield|weapon|sword|backpack|bag|quiver|outline",
    "footwear": "footwear|feet|shoe|boot|sneaker|sandal|sock",
    "skin": "skin|head|face|eye|eyelash|lash|eyebrow|brow|beard|teeth",
    "trunk": "body|torso|trunk|chest",
    "hair": "hair|ponytail|braid|bang|wig",
}
_NOT_CLOTH = {"skin", "hair", "footwear", "armour"}


class Doubt(IntEnum):
    """What a garment was found by, from the surest sign to the least sure."""

    NONE = 0  # a name, or a whole object that lies over skin
    LOOSE_PIECE = 1
    COLOUR = 2  # on the skin's own surface
    EMPTY_OBJECT = 3  # with no name and no skin under it
    EMPTY_PIECE = 4
    HEMS = 5  # that part it from the rest of the skin's own surface


class Guess(NamedTuple):
    role: Literal["body", "garment", "trim", "hair", "spare"]
    reason: str = ""  # given where a user may well want another role
    lacks_skin: bool = False  # a garment under which the skin was deleted
    may_hold_cloth: bool = False  # a part of the body, some of whose pieces or materials may be garments
    doubt: Doubt = Doubt.NONE
    carrier: str = ""  # the garment that trim lies on


STAND_IN = Guess(
    "garment",
    "has no skin under it, so it is among the character's `parts` too, and stands in for that skin; "
    "for a looser drape, export the whole body and take it out of those `parts`",
    lacks_skin=True,
)


def guess_object(part: Part, *, has_skin: bool) -> Guess:
    """A garment is a large sheet that lies over or around other parts, and is not on the head, a hand or a foot."""
    says = kinds_named(part.labels)
    if part.regions["head"] > 0.5 or "hair" in says:
        return Guess("body", may_hold_cloth=True) if has_skin else _on_the_head(part, says)
    if not _is_large(part) or part.regions["hand"] + part.regions["foot"] > 0.6 or "footwear" in says:
        return Guess("body")
    is_over_skin = part.covering > 0.5 or part.enclosed > ENCLOSED
    is_named_skin = "skin" in says or ("trunk" in says and part.hollow > 0.5)
    if has_skin or not ("cloth" in says or (is_over_skin and not is_named_skin)):
        if not (has_skin or is_named_skin) and _is_an_empty_shell(part, says):
            return _garment(part)._replace(doubt=Doubt.EMPTY_OBJECT, may_hold_cloth=True)
        return Guess("body", may_hold_cloth="armour" not in says)
    if _is_armour(part, says):
        return _left_to_the_body("is taken for rigid armour")
    is_sheet = part.border > SHEET_BORDER or part.two_sided > 0.7
    if is_sheet or ("cloth" in says and (part.border > 0 or sum(part.regions.values()) < CUFFS)):
        return _garment(part)
    if "cloth" in says or part.covering > 0.8:  # and not a limb that reaches into the trunk
        return _left_to_the_body("is a solid, and not a sheet of cloth")
    return Guess("body", may_hold_cloth=True)


def guess_subset(part: Part, *, is_patch: bool, is_beside_skin: bool) -> Guess:
    """The guess for one connected piece of an object of the body, or for a patch that a material makes on one."""
    says = kinds_named(part.labels)
    is_cloth = "cloth" in says or _is_an_outer_sheet(part) or (is_beside_skin and part.border > SHEET_BORDER)
    if not (is_cloth or is_patch) and _is_an_empty_shell(part, says):
        return _garment(part)._replace(doubt=Doubt.EMPTY_PIECE)
    if not (is_cloth and _is_large(part)) or sum(part.regions.values()) > CUFFS or _is_armour(part, says):
        return Guess("body")
    if says & _NOT_CLOTH or part.border > CARDS_BORDER:  # the last is ribbons, or mostly holes
        return Guess("body")
    doubt = Doubt.NONE if "cloth" in says else Doubt.COLOUR if is_patch else Doubt.LOOSE_PIECE
    return _garment(part, is_patch)._replace(doubt=doubt)


def guess_hemmed(part: Part) -> Guess:
    """The guess for a patch of the body's own surface that hems part from the rest."""
    if _goes_round_no_skin(part, kinds_named(part.labels)):
        return _garment(part, is_patch=True)._replace(doubt=Doubt.HEMS)
    return Guess("body")


def may_be_trim(part: Part) -> bool:
    """Whether it would be carried by a garment that it lay on."""
    says = kinds_named(part.labels)
    is_cloth = bool(says & {"cloth", "trim"}) or _is_an_outer_sheet(part)
    return is_cloth and not says & _NOT_CLOTH and sum(part.regions.values()) < 0.5


def kinds_named(labels: str) -> set[str]:
    words = _words(labels)
    return {kind for kind, known in _WORDS.items() if any(re.fullmatch(f"({known})s?", word) for word in words)}


def is_skin_material(name: str) -> bool:
    return "skin" in _words(name) and "cloth" not in kinds_named(name)


def _words(labels: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", labels)]


def _is_an_outer_sheet(part: Part) -> bool:
    return part.border > SHEET_BORDER and part.covering > 0.5 and part.hollow < 0.5


def _is_an_empty_shell(part: Part, says: set[str]) -> bool:
    """Clothes overlap the skin that is left. A piece of the skin itself is joined to the next along its border."""
    return SHEET_BORDER / 2 < part.border < CARDS_BORDER and part.joined < JOINED and _goes_round_no_skin(part, says)


def _goes_round_no_skin(part: Part, says: set[str]) -> bool:
    """Whether it is shaped and placed as a shirt or trousers are, and has nothing in it."""
    is_placed = part.on_trunk > ON_TRUNK and sum(part.regions.values()) < CUFFS
    is_soft = not (says & _NOT_CLOTH or _is_armour(part, says))
    return is_placed and is_soft and part.empty > EMPTY and _is_large(part)


def _is_large(part: Part) -> bool:
    return bool(part.pieces.max() >= MIN_AREA and np.ptp(part.samples[:, 1]) >= MIN_DROP)


def _is_armour(part: Part, says: set[str]) -> bool:
    return "armour" in says or (part.rigid > 0.9 and (np.ptp(part.samples[:, 1]) < CAPE_DROP or part.hollow > 0.2))


def _garment(part: Part, is_patch: bool = False) -> Guess:
    if is_patch or part.empty > EMPTY:
        return STAND_IN
    return Guess("garment")


def _on_the_head(part: Part, says: set[str]) -> Guess:
    """Hair that can be simulated is made of cards: many narrow, open pieces."""
    is_cards = len(part.pieces) >= MIN_CARDS and part.border > CARDS_BORDER
    if is_cards and ("hair" in says or (not says and part.covering > 0.5 and part.area > MIN_AREA)):
        return Guess("hair")
    if "hair" in says:
        remedy = "to replace it, take it out of the character's `parts`, and add a groom with `grow`"
        return Guess("body", f"is not made of hair cards, and stays with the body; {remedy}")
    return Guess("body", may_hold_cloth=True)


def _left_to_the_body(why: str) -> Guess:
    remedy = "to simulate it, move it from the character's `parts` to those of a garment"
    return Guess("body", f"{why}, and stays with the body; {remedy}")
