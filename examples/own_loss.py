"""A loss of your own: Gamma regression with a log link and a known shape."""

import numpy as np

import sparsegic as sg


class Gamma(sg.Family):
    name = "gamma"

    def __init__(self, shape):
        self.shape = shape

    def evaluate(self, y, eta):
        ratio = y * np.exp(-eta)
        return self.shape * (ratio + eta), self.shape * (ratio - 1), self.shape * ratio

    def least(self, y):
        return self.shape * (1 + np.log(y))

    def mean(self, eta):
        return np.exp(eta)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 2000))
    y = rng.gamma(4, np.exp(0.5 * X[:, 10] - 0.4 * X[:, 700]) / 4)
    print(sg.select(X, y, family=Gamma(shape=4)))
