# A run with its speed tamed, held toward the rigged cloth near the collar, and eased into slow motion.
include: wardrobe.yaml
characters:
  ana: {wears: [cape]}
shots:
  sprint:
    frames: 1-48
    tame: {translation: 0.4, acceleration: 0.5}
    time_scale: {24: 1, 36: 0.6}
    fields:
      yoke: {type: drag, against: rig, rate: 15, where: {top: 0.1, falloff: 0.2}}
    pass_through:
      elbows: {body: [left_forearm, left_hand, right_forearm, right_hand]}
    cast:
      ana:
        animation: ${DEMO_ASSETS}/mocap/run.bvh
