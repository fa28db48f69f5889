"""How far apart colours look: in full colour, to colour-blind readers, and in grey."""

import numpy as np

# On linear RGB: normal vision, then protanopia, deuteranopia and tritanopia (Machado et al. 2009).
VISIONS = np.array(
    [
        np.eye(3),
        [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
        [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
        [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
    ]
)
INK = 0.03  # the light that even black ink reflects, which draws dark colours together
# The two matrices of OKLab (Ottosson 2020).
TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]])
TO_LAB = np.array([[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])


def linear(rgb):
    rgb = np.asarray(rgb)
    light = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return INK + (1 - INK) * light


def as_seen(rgb):
    """Return OKLab[colour, vision], scaled so that white has a lightness of 100."""
    seen = np.einsum("vij,cj->cvi", VISIONS, linear(rgb)).clip(0, 1)
    return 100 * np.cbrt(seen @ TO_CONES.T) @ TO_LAB.T


def greys(rgb):
    """Return each colour's lightness in a grey print, on the same scale."""
    return 100 * np.cbrt(linear(rgb) @ [0.2126, 0.7152, 0.0722])


def colour_gaps(rgb):
    """Return the distance of each pair, for the vision to which it is least."""
    seen = as_seen(rgb)
    return np.linalg.norm(seen[:, None] - seen, axis=-1).min(axis=-1)
