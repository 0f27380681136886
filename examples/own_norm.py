"""A norm of your own: a smooth coefficient curve, which is sparse in the cosine basis."""

import numpy as np
from scipy.fft import dct, idct

import sparsegic as sg


class CosineNorm(sg.Norm):
    name = "cosine"

    def value(self, coef):
        return np.abs(dct(coef, norm="ortho")).sum()

    def dual(self, gradient):
        return np.abs(dct(gradient, norm="ortho")).max()

    def prox(self, coef, amount):
        waves = dct(coef, norm="ortho")
        return idct(np.sign(waves) * np.maximum(np.abs(waves) - amount, 0), norm="ortho")

    def components(self, coef):
        sizes = np.abs(dct(coef, norm="ortho"))
        for k in np.argsort(-sizes)[: np.count_nonzero(sizes > 1e-12)]:
            yield sg.Component(f"wave {k}", sizes[k], [idct(np.arange(len(coef)) == k, norm="ortho")])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 400))
    curve = idct(np.isin(np.arange(400), [2, 5, 11]), norm="ortho")
    print(sg.select(X, X @ curve + rng.standard_normal(150), structure=CosineNorm()))
