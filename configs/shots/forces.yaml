# Fields without contact: a whirlwind, a blast from the hand, and pressure under a part of the skirt.
include: wardrobe.yaml
shots:
  whirlwind:
    frames: 1-36
    fields:
      whirl: {type: vortex, speed: {1: 0, 14: 4}, radius: 0.3, parent: root}
      lightness: {type: gravity, acceleration: [0, 3, 0], where: {bottom: 0.2, falloff: 0.2}}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/shots/stand.bvh
  billow:
    frames: 1-36
    fields:
      swell: {type: pressure, pressure: {1: 0, 14: 2}, where: {bottom: 0.3, falloff: 0.15}}
      blast: {type: radial, parent: left_hand, strength: 12, radius: 0.35}
      calm: {type: drag, rate: 2}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/shots/stand.bvh
