# A shot with its own frame numbers and preroll, cached in both formats along with the cleaned body.
#   drapefarm sim configs/examples/shot.yaml --out out/shot
version: 1
fps: 24

garments:
  skirt:
    mesh: ${DEMO_ASSETS}/garments/slim_skirt.obj
    units: m
    up: y
    fabric: cotton
    constraints:
      - {type: pin, where: {top: 0.012}}

characters:
  ana:
    body: ${DEMO_ASSETS}/bodies/slim.glb
    wears: [skirt]

shots:
  sq10_020:
    frames: 1001-1024
    preroll: {blend: 12, settle: 8}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/walk.bvh

output:
  caches: [usd, pc2]
  body: true
