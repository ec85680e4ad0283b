"""Heat spreads into a plate from its top edge, while all four edges hold their temperatures."""

import numpy as np

import ridgeline

plate = np.zeros((101, 101), np.float32)
plate[0] = 100

heat = "u + k*(u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u)"
plate = ridgeline.evaluate(heat, u=plate, k=0.2, border="keep", update="u", steps=20_000)
print(f"The centre is at {plate[50, 50]:.1f} degrees.")  # By symmetry, it settles at 100 / 4.
