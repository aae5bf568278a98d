# Sims that the solver finds hard as they are set up: light cloth on quick settings, and starts without a preroll.
version: 1
garments:
  silk_skirt: &skirt
    mesh: ${DEMO_ASSETS}/garments/slim_skirt.obj
    fabric: silk
    constraints: &waistband [{type: pin, where: {top: 0.012}}]
  cotton_skirt: {<<: *skirt, fabric: cotton}
  blouse: {mesh: "${DEMO_ASSETS}/garments/slim_shirt.obj", fabric: jersey}
  jeans: {mesh: "${DEMO_ASSETS}/garments/heavy_trousers.obj", fabric: denim, constraints: *waistband}
  shirt: {mesh: "${DEMO_ASSETS}/garments/heavy_shirt.obj", fabric: cotton}
characters:
  silk: {body: "${DEMO_ASSETS}/bodies/slim.glb", wears: [silk_skirt]}
  cotton: {body: "${DEMO_ASSETS}/bodies/slim.glb", wears: [cotton_skirt, blouse]}
  woven: {body: "${DEMO_ASSETS}/bodies/heavy.glb", wears: [jeans, shirt]}
stability:
  clips: ["${DEMO_ASSETS}/mocap/*.bvh"]
  max_frames: 48
  sims:
    silk/*: {solver: {quality: draft}}
    woven/*: {preroll: {blend: 0, settle: 0}}
output: {caches: [pc2]}
