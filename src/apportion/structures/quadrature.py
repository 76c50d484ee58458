"""Integrals of polynomials over [0, 1], which is what a product's Shapley values are."""

import numpy as np

from apportion.arrays import Floats


def gauss_legendre(points: int) -> tuple[Floats, Floats]:
    """Points and weights that are exact up to degree `2 * points - 1`."""
    nodes, weights = np.polynomial.legendre.leggauss(points)
    return (nodes + 1) / 2, weights / 2
