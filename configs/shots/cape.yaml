# A cape in a wind that rises, with gusts and eddies.
include: wardrobe.yaml
characters:
  ana: {wears: [cape]}
shots:
  cape:
    frames: 1001-1060
    fields:
      breeze:
        type: wind
        direction: [0.3, 0.1, -1]
        speed: {1001: 1, 1020: 3.2, ease: smooth}
        gusts: 0.4
        turbulence: 0.25
    cast:
      ana:
        animation: ${DEMO_ASSETS}/shots/stand.bvh
