# A stack of fixes on a jump, without and with its delta mush. Both variants, and any change to a fix, reuse one sim.
include: wardrobe.yaml
shots:
  fixes:
    frames: 1-44
    garments:
      skirt: {fabric: denim}
    fixes:
      - {type: jitter_filter, cutoff: 7}
      - {type: warp, amount: 0.5, where: {top: 0.12, falloff: 0.15}}
      - {type: delta_mush, iterations: 30}
      - {type: slide_relax}
      - {type: jiggle, frequency: 6, amount: 0.2, where: {bottom: 0.05, falloff: 0.2}}
      - {type: relax, iterations: 4}
      - {type: push_out}
    wedge:
      shots.fixes.fixes.2.amount: [0, 1]
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/jump.bvh
