# A shot that starts mid-stride with no preroll, so that the skirt starts stretched between the legs. Repair finds the
# cure and prints it; the second shot has it written in.
#   drapefarm sim configs/examples/repair.yaml --out out/repair
version: 1

garments:
  skirt:
    mesh: ${DEMO_ASSETS}/garments/slim_skirt.obj
    fabric: denim
    constraints:
      - {type: pin, where: {top: 0.012}}
    checks: {stretch: 1.15}             # this garment's own limit

characters:
  ana:
    body: ${DEMO_ASSETS}/bodies/slim.glb
    wears: [skirt]

preroll: {blend: 0, settle: 0}

shots:
  as_it_came:
    frames: 1-12
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/run.bvh
  mended:
    frames: 1-12
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/run.bvh
        preroll: {blend: 30, settle: 20}
