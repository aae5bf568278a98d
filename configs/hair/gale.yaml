# A bob in a wind that rises from in front.
include: cast.yaml
grooms:
  bob: {curves: "${DEMO_ASSETS}/hair/bob.obj", children: 12}
characters:
  ana: {wears: [bob]}
shots:
  gale:
    frames: 1-48
    fields:
      wind: {type: wind, direction: [0.3, 0, -1], speed: {1: 0, 24: 6, ease: smooth}, gusts: 0.4, turbulence: 0.3}
    cast:
      ana: {still: true}
