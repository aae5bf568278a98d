"""The rows of the table of costs: a name, the small size, and how to time it."""

from collections import deque
from functools import partial
from pathlib import Path

import rigs
from benchmarks.costs.inputs import grid
from benchmarks.costs.timers import JOB, SET_UP, Timer, call, command, page, sim, writer
from farm.checks.check import Check
from farm.checks.check_set import CHECKS
from farm.checks.explode import Explode
from farm.dashboard.pages import Pages
from farm.dashboard.results_index import IndexLoader
from farm.job.reader import read_job
from farm.plan.crowd_layout import read_layout
from farm.preview.recorder import Recorder
from farm.sim import dressing
from farm.sim.garment import outfit_mesh
from farm.store.demo_assets import cached_demo_assets
from farm.store.result_store import Store
from rigs import formats
from rigs.formats.loading.caches import read_recording

GARMENT, BODY, GRID = "2,000 vertices", "10,000 vertices", "20,000 vertices"
SKIRT, FAILING = "garments.skirt.mesh=<skirt.obj>", "checks.stretch=1.0001"
ONE_FRAME = "shots.s={frames: 1-1, preroll: {blend: 0}, cast: {ana: {still: true}}}"
PIN, HEM, WAIST = "{type: pin, where: {top: 0.012}}", "{bottom: 0.05}", "{top: 0.2}"
BEHIND = "position: [0, 0.6, -0.3]"
PANEL = "points: [[-0.37, -0.5], [0.37, -0.5], [0.162, 0], [-0.162, 0]], curves: {0: 46, 2: -30}"
SEWN = (
    f"garments.sewn={{constraints: {PIN}, pattern: {{edge: <edge>, seams: [[a.1, b.1], [a.3, b.3]]}}}}",
    f"garments.sewn.pattern.panels.a={{{PANEL}, position: [0, 1.075, 0.16]}}",
    f"garments.sewn.pattern.panels.b={{{PANEL}, position: [0, 1.075, -0.16]}}",
    "characters.ana.wears=sewn",
)
REFITTED = SKIRT, "garments.skirt.made_for=slim", "characters.ana.body=<demo>/bodies/heavy.glb"
LAYERS = (
    *(f"garments.{name}={{mesh: <{name}.obj>, tessellate: false}}" for name in ("shirt", "jacket")),
    "characters.ana.wears=[shirt, jacket]",
)
CROWD = "crowds.c={agents: <n>, bodies: slim, bottoms: skirt, clips: <demo>/mocap/walk.bvh, frames: 1-4, offsets: 2}"

CONTROLS = {  # as a shot's settings
    "floor": "floor=0.6",
    "plane": "colliders.c={type: plane, position: [0, 0.6, 0]}",
    "box": f"colliders.c={{type: box, size: [0.4, 0.2, 0.2], {BEHIND}}}",
    "sphere": f"colliders.c={{type: sphere, radius: 0.1, {BEHIND}}}",
    "capsule": f"colliders.c={{type: capsule, radius: 0.1, length: 0.2, {BEHIND}}}",
    "ellipsoid": f"colliders.c={{type: ellipsoid, size: [0.4, 0.2, 0.2], {BEHIND}}}",
    "mesh": "colliders.c={type: mesh, mesh: <demo>/shots/stool.obj, position: [0, 0.1, -0.4]}",
    "wind": "fields.f={type: wind, speed: 4, gusts: 0.5, turbulence: 0.5}",
    "radial": "fields.f={type: radial, strength: 10, radius: 1, position: [0, 0.7, 0]}",
    "vortex": "fields.f={type: vortex, speed: 4, radius: 0.3}",
    "gravity": "fields.f={type: gravity, acceleration: [3, 0, 0]}",
    "drag": "fields.f={type: drag, rate: 3, against: rig}",
    "pressure": "fields.f={type: pressure, pressure: 1}",
    "grab": f"grabs.g={{where: {HEM}, parent: pelvis, position: {{1: [0, 0, 0], 4: [0, 0.1, 0]}}}}",
    "pass_through": f"pass_through.p={{where: {HEM}, cloth: {WAIST}}}",
    "tame": "tame={translation: 0.5, rotation: 0.5}",
    "hands": "hands=capsules",
    "alteration": f"garments.skirt.alterations={{where: {WAIST}}}",
    "material": "garments.skirt.materials={where: {bottom: 0.05, falloff: 0.1}, preset: denim}",
}
CONSTRAINTS = {
    "glue": f"where: {WAIST}",
    "slide": f"where: {WAIST}",
    "follow": "strength: 0.3",
    "seam": "where: {bottom: 0.02}, to: {bottom: 0.02, invert: true}",
    "button": "place: [0, 0.9, 0.15], to: {bottom: 0.3}",
    "limit": f"where: {HEM}, to: {WAIST}, most: 0.3",
}
FIXES = dict.fromkeys(("relax", "delta_mush", "slide_relax", "jitter_filter", "warp", "push_out", "jiggle"), "")
FIXES["sculpt"] = "frame: 3, shapes: {skirt: <skirt.obj>}"
RENDER_MESHES = {"loop": "subdivide: loop", "catmull_clark": "subdivide: catmull_clark", "thick": "thickness: 0.002"}
GROOMS = {
    "rods": "mode: rods",
    "fast": "mode: fast",
    "children": "mode: fast, children: 10",
    "cards": "mode: fast, cards: {width: 0.01}",
    "tubes": "mode: fast, tubes: true",
    "bones": "mode: fast, bones: true",
}


def _reader(function: str, file: str) -> Timer:
    return call(lambda path: formats.reader_for(path, function, "")(path), file)


def _play(path: Path) -> None:
    deque(rigs.read_cache(path, grid(int(path.parent.name))), maxlen=0)


def _retarget(path: Path) -> None:
    body = rigs.load_body(cached_demo_assets() / "bodies/slim.glb")
    deque(rigs.load_animation(path, body, fps=24).poses(), maxlen=0)


def _tailoring(*overrides: str) -> Timer:
    return sim(*overrides, ONE_FRAME, stored=("collision_body", "body"), within=[(outfit_mesh, "tailored")])


def _constraint(kind: str, keys: str) -> Timer:
    return sim(SKIRT, f"garments.skirt.constraints=[{PIN}, {{type: {kind}, {keys}}}]")


def _fix(kind: str, keys: str) -> Timer:
    return _after_cloth(f"fixes=[{{type: {kind}, {keys}}}]")


def _render_mesh(keys: str) -> Timer:
    return _after_cloth(f"garments.skirt.render={{{keys}}}", "output.caches=pc2")


def _check(check: type[Check]) -> Timer:
    return _after_cloth(f"checks.{check.kind}=1000", within=[(check, "__init__"), (check, "watch")])


def _hair(keys: str) -> Timer:
    return sim(f"grooms.hair={{{keys}}}", "characters.ana.wears=hair", "output.caches=usd")


_CHECKS: list[type[Check]] = [Explode, *CHECKS]
_after_cloth = partial(sim, SKIRT, stored=(*SET_UP, "cloth"))
_dressing = sim(*LAYERS, ONE_FRAME, stored=("collision_body", "garment", "body"), within=[(dressing, "fitted")])
_previews = _after_cloth("output.previews=true", within=[(Recorder, "watch"), (Recorder, "finish")])

ROWS: list[tuple[str, str, Timer]] = [
    ("start: --help", "", command("--help")),
    ("start: sim of one frame", "", command(f"sim {JOB} --out out --set=shots.s.frames=1-1 --set=preroll.blend=0")),
    ("start: cold compilation", "", command("compile", NUMBA_CACHE_DIR="kernels")),
    ("command: sim", GARMENT, command(f"sim {JOB} --out out --set={SKIRT} --set=output=")),
    ("command: sim, many", "3 sims", command("sim <short_sims>/job.yaml --out out")),
    ("command: run", "3 sims", command("run <short_sims>/job.yaml --out out --workers 2")),
    ("command: plan", "2,000 sims", command("plan <library>/job.yaml")),
    ("command: drape", GARMENT, command(f"drape {JOB} --out out --set={SKIRT} --frames 6")),
    ("command: inspect a body", BODY, command("inspect <body.glb>")),
    ("command: inspect a garment", GARMENT, command("inspect <skirt.obj> --body <demo>/bodies/slim.glb")),
    ("command: inspect a clip", "2,000 frames", command("inspect <clip.bvh> --body <demo>/bodies/slim.glb")),
    ("command: init", "6,000 vertices", command("init <folder> --job job.yaml")),
    ("command: status", "1,000 sims", command("status <results>")),
    ("command: export --failures", "200 sims", command("export <results> --to site --failures")),
    *((f"read: {kind} mesh", GRID, _reader(formats.MESH, f"grid.{kind}")) for kind in ("obj", "glb", "usdc", "abc")),
    *((f"read: {kind} cache", GRID, call(_play, f"grid{suffix}")) for kind, suffix in rigs.CACHE_FORMATS.items()),
    *((f"read: {kind} clip", "5,000 frames", call(read_recording, f"clip.{kind}")) for kind in ("bvh", "amc")),
    *(
        (f"read: {kind} curves", "2,000 curves", _reader(formats.CURVES, f"hair.{kind}"))
        for kind in ("obj", "hair", "tfx")
    ),
    ("read: job", "500 shots", call(read_job, "shots.yaml")),
    ("read: crowd layout", "2,000 agents", call(partial(read_layout, choices={}), "layout.csv")),
    *((f"write: {kind} cache", GRID, writer(kind)) for kind in rigs.CACHE_FORMATS),
    ("body: one skin", BODY, call(rigs.load_body, "body.glb")),
    ("body: in pieces", BODY, call(rigs.load_body, "armoured.glb")),
    ("body: with no skeleton", BODY, sim("characters.ana.body=<body.obj>", "shots.s.frames=1-1", stored=())),
    ("body: retarget", "200 frames", call(_retarget, "clip.bvh")),
    ("garment: load", GRID, call(partial(rigs.load_garment, units="m", up="y"), "grid.obj")),
    ("garment: sew", "1,000 vertices", _tailoring(*SEWN)),
    ("garment: tessellate", GARMENT, _tailoring("garments.skirt.tessellate=<edge>")),
    (
        "garment: thick to single",
        GARMENT,
        _tailoring("garments.skirt.mesh=<thick.obj>", "garments.skirt.constraints=[]"),
    ),
    ("garment: refit", GARMENT, _tailoring(*REFITTED)),
    ("garment: dress two layers", GARMENT, _dressing),
    ("cloth", GARMENT, sim(SKIRT)),
    ("cloth: longer", "6 frames", sim("shots.s.frames=1-<n>")),
    *((f"control: {name}", GARMENT, sim(SKIRT, f"shots.s.{keys}")) for name, keys in CONTROLS.items()),
    *((f"constraint: {kind}", GARMENT, _constraint(kind, keys)) for kind, keys in CONSTRAINTS.items()),
    ("stored cloth", GARMENT, _after_cloth()),
    *((f"fix: {kind}", GARMENT, _fix(kind, keys)) for kind, keys in FIXES.items()),
    *((f"render mesh: {name}", GARMENT, _render_mesh(keys)) for name, keys in RENDER_MESHES.items()),
    *((f"check: {check.kind}", GARMENT, _check(check)) for check in _CHECKS),
    ("previews", GARMENT, _previews),
    ("blame", "1,000 vertices", sim(SKIRT, FAILING)),
    ("repair", "1,000 vertices", sim(SKIRT, FAILING, "repair=true")),
    *((f"hair: {name}", "300 guides", _hair(f"grow: {{count: <n>}}, {keys}")) for name, keys in GROOMS.items()),
    ("hair: modelled cards", "30 cards", _hair("cards: <cards.obj>")),
    ("hair: cards as cloth", "30 cards", _hair("cards: <cards.obj>, mode: cloth")),
    ("crowd", "1,000 agents", sim(CROWD, "output.caches=usd", stored=(*SET_UP, "cloth", "sim"))),
    ("dashboard: load", "1,000 sims", call(lambda path: IndexLoader(Store(path)).current(), "results")),
    ("dashboard: overview", "1,000 sims", page(Pages.overview)),
    ("dashboard: grid", "1,000 sims", page(Pages.grid)),
    ("dashboard: garment", "1,000 sims", page(lambda pages: pages.garment("skirt"))),
]
