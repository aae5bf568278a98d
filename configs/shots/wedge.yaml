# Three stiffnesses in two winds, as a mosaic under wedges/ and in the dashboard.
include: wardrobe.yaml
characters:
  ana: {wears: [cape]}
shots:
  wedge:
    frames: 1-24
    fields:
      breeze: {type: wind, direction: [0.3, 0, -1], speed: 3, turbulence: 0.3}
    wedge:
      shots.wedge.fields.breeze.speed: [2, 4]
      garments.cape.fabric.bend: {from: 2e-6, to: 2e-4, steps: 3, log: true}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/shots/stand.bvh
