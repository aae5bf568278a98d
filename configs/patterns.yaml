# The built-in wardrobe, as flat patterns for the slim mannequin. The demo and the tailoring examples include it.
characters:
  slim:
    body: ${DEMO_ASSETS}/bodies/slim.glb
  heavy:
    body: ${DEMO_ASSETS}/bodies/heavy.glb

garments:
  skirt:
    made_for: slim
    fabric: cotton
    constraints: &waistband
      - {type: pin, where: {top: 0.05, border: true}}
    pattern:
      panels:
        front: &skirt
          points: [[-0.37, -0.5], [0.37, -0.5], [0.162, 0], [-0.162, 0]]
          curves: {0: 46, 2: -30}
          position: [0, 1.075, 0.16]
        back: {<<: *skirt, position: [0, 1.075, -0.16]}
      seams: [[front.1, back.1], [front.3, back.3]]

  shirt:
    made_for: slim
    fabric: {preset: jersey, order: 1}
    pattern:
      panels:
        front: &shirt_front
          points: [[-0.235, 0.99], [0.235, 0.99], [0.215, 1.22], [0.31, 1.15], [0.42, 1.27], [0.22, 1.44], [0.085, 1.475],
                   [-0.085, 1.475], [-0.22, 1.44], [-0.42, 1.27], [-0.31, 1.15], [-0.215, 1.22]]
          curves: {6: -160}
          position: [0, 0, 0.17]
        back: {<<: *shirt_front, curves: {6: -60}, position: [0, 0, -0.15]}
      seams: [[front.1, back.1], [front.2, back.2], [front.4, back.4], [front.5, back.5],
              [front.7, back.7], [front.8, back.8], [front.10, back.10], [front.11, back.11]]

  trousers:
    made_for: slim
    fabric: jersey
    constraints: *waistband
    pattern:
      edge: 0.017
      panels:
        front_left: &leg
          points: [[-0.005, 0.13], [0.19, 0.13], [0.225, 0.88], [0.17, 1.07], [0, 1.07], [0, 0.88], [-0.06, 0.79]]
          curves: {5: -60}
          position: [0.065, 0, 0.16]
        front_right: {<<: *leg, mirror: true, position: [-0.065, 0, 0.16]}
        back_left: {<<: *leg, position: [0.065, 0, -0.16]}
        back_right: {<<: *leg, mirror: true, position: [-0.065, 0, -0.16]}
      seams:
        - [front_left.1, back_left.1]
        - [front_left.2, back_left.2]
        - [front_left.6, back_left.6]
        - [front_right.1, back_right.1]
        - [front_right.2, back_right.2]
        - [front_right.6, back_right.6]
        - [front_left.4, front_right.4]
        - [front_left.5, front_right.5]
        - [back_left.4, back_right.4]
        - [back_left.5, back_right.5]
