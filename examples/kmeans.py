"""Finds the centres of three clouds of points, by Lloyd's algorithm for k-means."""

import numpy as np

import ridgeline

# The axes are (point, centre, coordinate). A centre that no point is nearest to stays.
STEP = """
    distance = sum((p - c)**2, axis=2, keepdims=true);
    mine = argmin(distance, axis=1, keepdims=true) == index(1);
    n = sum(mine, axis=0);
    where(n > 0, sum(where(mine, p, 0), axis=0) / n, c)
"""

clouds = np.random.default_rng(0).normal([[0, 0], [8, 1], [3, 9]], 1, (30_000, 3, 2))
points = clouds.reshape(-1, 2)
centres = ridgeline.evaluate(STEP, p=points[:, None], c=points[:3], update="c", steps=10)
print(centres.round(1))
