# The job that the rows change: four frames of a skirt on a walk, with nothing written and next to nothing checked.
garments:
  skirt:
    mesh: ${DEMO_ASSETS}/garments/slim_skirt.obj
    fabric: cotton
    constraints: [{type: pin, where: {top: 0.012}}]
characters:
  slim: {body: "${DEMO_ASSETS}/bodies/slim.glb"}
  ana: {body: "${DEMO_ASSETS}/bodies/slim.glb", wears: [skirt]}
shots:
  s:
    frames: 1-4
    cast: {ana: {animation: "${DEMO_ASSETS}/mocap/walk.bvh"}}
preroll: {blend: 6, settle: 0}
checks: {snag: off, stretch: off, jitter: off, pop: off, ooze: off, poke_through: off, tangle: off, slip: off}
output: {caches: [], previews: false}
repair: false
