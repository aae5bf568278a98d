"""Find the parts of a person in a skeleton: the limbs by their names, and the trunk by where they meet."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from rigs.character.humanoid.roles import LIMB_ROLES, LIMBS, SIDES, Humanoid
from rigs.formats.contents.skeleton import Skeleton
from solver.geometry.measures import length

# Names in lower case, without namespace, side, numbers or separators. Limbs are read from the tip inward, so a
# word may stand twice: "shoulder" is the upper arm if it is the first match above the forearm, else the clavicle.
SYNONYMS = {
    "hand": ("hand", "wrist", "palm", "fist"),
    "forearm": ("forearm", "lowerarm", "lowarm", "elbow", "radius", "forearmbend", "armlower"),
    "upper_arm": ("arm", "upperarm", "uparm", "shoulder", "shldr", "shldrbend", "humerus", "armupper"),
    "clavicle": ("clavicle", "collar", "collarbone", "shoulder", "scapula"),
    "foot": ("foot", "ankle"),
    "shin": ("leg", "lowerleg", "lowleg", "shin", "calf", "knee", "tibia", "leglower"),
    "thigh": ("upleg", "upperleg", "thigh", "thighbend", "hip", "femur", "leg", "legupper"),
    "head": ("head",),
    "neck": ("neck", "lowerneck", "necklower"),
}

_IGNORED_WORDS = {
    "mixamorig",
    "bip",
    "def",
    "cc",
    "base",
    "character",
    "skeleton",
    "joint",
    "jnt",
    "bone",
    "bind",
    "j",
    "b",
}
_SIDE_WORDS = {"l": "left", "left": "left", "lf": "left", "r": "right", "right": "right", "rt": "right"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TRUNK = {"hip", "hips", "pelvis", "waist", "abdomen", "torso", "spine", "chest", "ribs", "neck", "head"}
_KNOWN = {word for words in SYNONYMS.values() for word in words}


def named_joints(skeleton: Skeleton) -> dict[str, int]:
    """The joints of the limbs that their names identify, by role."""
    return _limb_joints(skeleton, [_parse(name) for name in skeleton.names], skeleton.lineage)


def scattered_joints(skeleton: Skeleton, among: np.ndarray) -> dict[str, int]:
    """As `named_joints`, of the joints of a mask. A limb that is not one chain is read by distance from its tip."""

    def by_distance(tip: int) -> list[int]:
        distances = length(skeleton.joints - skeleton.joints[tip])
        return [tip, *(joint for joint in np.argsort(distances, kind="stable").tolist() if joint != tip)]

    names = [_parse(name) if is_among else ("", "") for name, is_among in zip(skeleton.names, among, strict=True)]
    return _limb_joints(skeleton, names, by_distance) | _limb_joints(skeleton, names, skeleton.lineage)


def _limb_joints(
    skeleton: Skeleton, names: list[tuple[str, str]], inward: Callable[[int], list[int]]
) -> dict[str, int]:
    """`inward` lists a joint, and then those that may lie between it and the trunk, in order."""
    joints: dict[str, int] = {}
    for side in SIDES:
        words = [word if found == side else "" for found, word in names]
        for kind, parts in LIMBS.items():
            limb = _named_limb(skeleton, words, parts, inward) or _numbered_limb(skeleton, words, kind)
            joints |= {f"{side}_{part}": joint for part, joint in zip(parts, limb, strict=False)}
        if (arm := joints.get(f"{side}_upper_arm")) is not None:
            collars = [joint for joint in inward(arm)[1:] if words[joint] in SYNONYMS["clavicle"]]
            joints |= {f"{side}_clavicle": joint for joint in collars}
    return joints


def with_trunk(skeleton: Skeleton, known: dict[str, int]) -> Humanoid:
    """Complete the `known` limb joints with the pelvis, spine, chest, neck and head that they hang from."""
    joints, names = dict(known), [_parse(name) for name in skeleton.names]
    if missing := tuple(role for role in LIMB_ROLES if role not in joints):
        return Humanoid(joints, (), missing)

    for role, part in (("pelvis", "thigh"), ("chest", "upper_arm")):
        left, right = (skeleton.lineage(joints[f"{side}_{part}"]) for side in SIDES)
        if not (shared := [joint for joint in left if joint in right]):
            return Humanoid(joints, (), (role,))
        joints.setdefault(role, shared[0])
    below = skeleton.lineage(joints["pelvis"])
    spine = tuple(joint for joint in reversed(skeleton.lineage(joints["chest"])) if joint not in below)

    central = [(joint, word) for joint, (side, word) in enumerate(names) if not side]
    necks, heads = ([joint for joint, word in central if word in SYNONYMS[role]] for role in ("neck", "head"))
    necks = [joint for joint in necks if joint not in spine]
    named = {role: found[0] for role, found in (("neck", necks), ("head", heads or necks[1:][-1:])) if found}
    return Humanoid(named | joints, spine, ())


def side_of(name: str) -> str:
    return _parse(name)[0]


def role_word(name: str) -> str:
    """The word of `SYNONYMS` that a joint's name comes down to, if any."""
    return _parse(name)[1]


def is_trunk_name(name: str) -> bool:
    return not _TRUNK.isdisjoint(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=4096)
def _parse(name: str) -> tuple[str, str]:
    """The side, if any, and the bare word: "rig:LeftUpLeg" and "up_leg.L" are both ("left", "upleg")."""
    words = [word.lower() for word in _WORD.findall(re.split(r"[:|/]", name)[-1])]
    side = next((_SIDE_WORDS[word] for word in words if word in _SIDE_WORDS), "")
    words = [word for word in words if word not in _IGNORED_WORDS and word not in _SIDE_WORDS]
    words = words[:-1] if len(words) > 1 and len(words[-1]) == 1 else words  # a segment's letter, as in neckA
    # Leading words that mean nothing here are a rig's or an actor's name.
    for bare in ("".join(words[start:]) for start in range(len(words))):
        if bare in _KNOWN:
            return side, bare
        for prefix, prefix_side in _SIDE_WORDS.items():
            if not side and bare.startswith(prefix) and bare[len(prefix) :] in _KNOWN:
                return prefix_side, bare[len(prefix) :]
    return side, ""


def _named_limb(
    skeleton: Skeleton, words: list[str], parts: tuple[str, ...], inward: Callable[[int], list[int]]
) -> list[int]:
    tips = [joint for joint, word in enumerate(words) if word in SYNONYMS[parts[-1]]]
    for tip in sorted(tips, key=lambda tip: words[tip] == "palm"):  # a palm may be a hand, or only one of its bones
        limb, above = [tip], inward(tip)[1:]
        for part in reversed(parts[:-1]):
            if matches := [joint for joint in above if words[joint] in SYNONYMS[part]]:
                # Of a bone's numbered segments, the topmost is the joint.
                stems = {joint: re.sub(r"[._]?\d+", "", skeleton.names[joint]) for joint in matches}
                joint = [joint for joint in matches if stems[joint] == stems[matches[0]]][-1]
                limb, above = [joint, *limb], above[above.index(joint) + 1 :]
        if len(limb) == len(parts):
            return limb
    return []


def _numbered_limb(skeleton: Skeleton, words: list[str], kind: str) -> list[int]:
    """In a chain such as leg_1, leg_2, leg_3, leg_4, the limb is the two long bones in a row."""
    named = [joint for joint, word in enumerate(words) if word == kind]
    chain = [joint for joint in skeleton.lineage(named[-1]) if joint in named][::-1] if named else []
    limbs = [chain[start : start + 3] for start in range(len(chain) - 2)]
    return max(limbs, key=lambda limb: length(skeleton.joints[limb[1:]] - skeleton.joints[limb[:2]]).min(), default=[])
