"""Gray-Scott reaction and diffusion. Draws gray-scott.png, with Pillow."""

import numpy as np
from PIL import Image

import ridgeline

STEP = """
    lap_u = u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u;
    lap_v = v[-1,0] + v[1,0] + v[0,-1] + v[0,1] - 4*v;
    r = u*v*v;
    (u + 0.16*lap_u - r + feed*(1 - u), v + 0.08*lap_v + r - (feed + kill)*v)
"""

seeds = np.random.default_rng(0).random((24, 64)) < 0.02
v = np.kron(seeds, np.full((8, 8), 0.5, np.float32))
u, v = ridgeline.evaluate(
    STEP, u=1 - v, v=v, feed=0.037, kill=0.06, border="wrap", update=("u", "v"), steps=5000
)
Image.fromarray(ridgeline.evaluate("u8(255 * (1 - v / max(v)))", v=v)).save("gray-scott.png")
