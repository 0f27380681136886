"""Studies that are known only by their summary statistics. Some tests borrow them."""

import numpy as np
from scipy.special import ndtri

from benchmarks.genomes import draw_calls


def z_scores(X, y):
    """Each column's t statistic."""
    X, y = X - X.mean(axis=0), y - y.mean()
    correlations = y @ X / (np.sqrt(np.einsum("ij,ij->j", X, X)) * np.linalg.norm(y) + 1e-300)
    return correlations * np.sqrt((len(y) - 2) / (1 - correlations**2))


def in_blocks(rng, n, p):
    return draw_calls(rng, n, p).T.astype(float)


def fading(rng, n, p):
    """Linkage that fades with distance, and has hot spots."""
    links, bars, counts = rng.choice([0.995, 0.95, 0.5], p, p=[0.6, 0.35, 0.05]), ndtri(rng.uniform(0.1, 0.5, p)), 0
    for _ in range(2):
        latent = rng.standard_normal((p, n), np.float32)
        for j in range(1, p):
            latent[j] = links[j] * latent[j - 1] + np.sqrt(1 - links[j] ** 2) * latent[j]
        counts = counts + (latent < bars[:, None])
    return counts.T.astype(float)


def study(rng, draw, n, p, sizes, panel_size=500):
    """X, y, the true columns, and a panel of other people. `sizes` are the true markers' expected z-scores."""
    panel, X = np.split(draw(rng, panel_size + n, p), [panel_size])
    truth = rng.choice(np.flatnonzero(panel.std(axis=0) > 0.3), len(sizes), replace=False)
    effects = rng.choice([-1, 1], len(sizes)) * np.array(sizes) / np.sqrt(n) / X[:, truth].std(axis=0)
    return X, X[:, truth] @ effects + rng.standard_normal(n), truth, panel


def flip_some(rng, z, share=0.02):
    flipped = rng.choice(len(z), round(share * len(z)), replace=False)
    return np.where(np.isin(np.arange(len(z)), flipped), -z, z), flipped


def count_signals(X, support, truth):
    """The true signals that were found, and the false ones. Each true marker excuses one marker with r² above ¼."""
    true, chosen = ((X[:, own] - X[:, own].mean(axis=0)) / X[:, own].std(axis=0) for own in (truth, support))
    links, found = np.abs(true.T @ chosen) / len(X), 0
    while links.size and links.max() > 0.5:
        row, column = np.unravel_index(links.argmax(), links.shape)
        links[row], links[:, column], found = 0, 0, found + 1
    return found, len(support) - found
