# A cape of 49 quads is simulated as even triangles, and cached as a thick, subdivided render mesh.
include: ../patterns.yaml
garments:
  cape:
    mesh: ${DEMO_ASSETS}/shots/coarse_cape.obj
    fabric: wool
    tessellate: {edge: 0.018}
    materials:
      - {where: {group: hem}, density: 0.6}
    render: {subdivide: catmull_clark, levels: 2, thickness: 0.003}
    constraints:
      - {type: pin, where: {top: 0.012}}
characters:
  slim: {wears: [cape]}
shots:
  tessellate:
    frames: 1-24
    cast:
      slim:
        animation: ${DEMO_ASSETS}/mocap/run.bvh
