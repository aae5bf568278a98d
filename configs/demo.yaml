# The job of `drapefarm demo`: two builds, each in an outfit, on five clips; and one shot that is meant to fail.
version: 1
fps: 24

garments:
  skirt:
    mesh: ${DEMO_ASSETS}/garments/slim_skirt.obj
    fabric: denim
    constraints:
      - {type: pin, where: {top: 0.012}}
  blouse:
    mesh: ${DEMO_ASSETS}/garments/slim_shirt.obj
    fabric: jersey
  trousers:
    mesh: ${DEMO_ASSETS}/garments/heavy_trousers.obj
    fabric: jersey
    constraints:
      - {type: pin, where: {top: 0.012}}
  shirt:
    mesh: ${DEMO_ASSETS}/garments/heavy_shirt.obj
    fabric: jersey
  loose_trousers:
    mesh: ${DEMO_ASSETS}/garments/heavy_trousers.obj
    fabric: {preset: jersey, friction: 0.1}

characters:
  slim:
    body: ${DEMO_ASSETS}/bodies/slim.glb
    wears: [skirt, blouse]
  heavy:
    body: ${DEMO_ASSETS}/bodies/heavy.glb
    wears: [trousers, shirt]
  beltless:
    body: ${DEMO_ASSETS}/bodies/heavy.glb
    wears: [loose_trousers]

stability:
  characters: [slim, heavy]
  clips:
    - ${DEMO_ASSETS}/mocap/*.bvh
  max_frames: 48
  repair: true

shots:
  no_belt:
    frames: 1-48
    repair: false
    floor: true
    cast:
      beltless:
        animation: ${DEMO_ASSETS}/mocap/jump.bvh
