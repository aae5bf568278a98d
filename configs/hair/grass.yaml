# One patch of grass in gusts, simulated once and instanced over a hill.
grooms:
  grass:
    grow: {over: top, count: 500, length: 0.25, uneven: 0.5, fall: 0.1, lean: 15}
    fibre: {diameter: 0.001, density: 600, youngs_modulus: 1.0e+9, shear_modulus: 3.0e+8, stiffness: 1, drag: 1}
    cards: {width: 0.006, tip: 0.1}
    instances: {over: "${DEMO_ASSETS}/hair/hill.obj", count: 60}
characters:
  turf:
    body: ${DEMO_ASSETS}/hair/turf.obj
    units: m
    up: y
    wears: [grass]
shots:
  meadow:
    frames: 1-48
    fields:
      breeze: {type: wind, direction: [1, 0, 0], speed: 2.5, gusts: 0.6, turbulence: 0.4}
    cast:
      turf: {still: true}
