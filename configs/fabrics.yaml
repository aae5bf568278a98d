# Fabric presets. density: kg/m2; warp, weft and shear: N/m; bend: N m. Sources: docs/reference/fabrics.md.
silk:    {density: 0.083, warp: 770,   weft: 1800,  shear: 100,   bend: 1.0e-6, friction: 0.25}
cotton:  {density: 0.125, warp: 2800,  weft: 4500,  shear: 190,   bend: 1.45e-5, friction: 0.35}
wool:    {density: 0.24,  warp: 2900,  weft: 2800,  shear: 480,   bend: 1.5e-5, friction: 0.40}
denim:   {density: 0.40,  warp: 3200,  weft: 6000,  shear: 1600,  bend: 7.0e-5, friction: 0.50}
jersey:  {density: 0.19,  warp: 35,    weft: 70,    shear: 37,    bend: 5.0e-6, friction: 0.35}
leather: {density: 0.50,  warp: 58000, weft: 58000, shear: 20000, bend: 3.0e-5, friction: 0.50}
