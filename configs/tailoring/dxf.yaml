# Six gores, cut from one piece of a DXF-AAMA file.
include: ../patterns.yaml
garments:
  gored:
    fabric: wool
    constraints:
      - {type: pin, where: {top: 0.02}}
    pattern:
      file: ${DEMO_ASSETS}/shots/gore.dxf
      panels:
        a: {piece: GORE, position: [0, 1.06, 0.2], rotation: [-12, 0, 0]}
        b: {piece: GORE, position: [0.173, 1.06, 0.1], rotation: [-12, 60, 0]}
        c: {piece: GORE, position: [0.173, 1.06, -0.1], rotation: [-12, 120, 0]}
        d: {piece: GORE, position: [0, 1.06, -0.2], rotation: [-12, 180, 0]}
        e: {piece: GORE, position: [-0.173, 1.06, -0.1], rotation: [-12, 240, 0]}
        f: {piece: GORE, position: [-0.173, 1.06, 0.1], rotation: [-12, 300, 0]}
      seams: [[a.1, b.3], [b.1, c.3], [c.1, d.3], [d.1, e.3], [e.1, f.3], [f.1, a.3]]
characters:
  slim: {wears: [gored]}
shots:
  dxf:
    frames: 1-32
    cast:
      slim:
        animation: ${DEMO_ASSETS}/mocap/spin.bvh
