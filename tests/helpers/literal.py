"""Reference implementations: each definition as a plain loop, sharing no code with the package."""

import math

import numpy as np


def msd(xy, lag, overlapping=True):
    starts = range(0, len(xy) - lag, 1 if overlapping else lag)
    squares = [sum((b - a) ** 2 for a, b in zip(xy[i], xy[i + lag])) for i in starts]
    squares = [square for square in squares if not math.isnan(square)]
    return sum(squares) / len(squares) if squares else math.nan


def diameter(xy):
    return max(math.dist(a, b) for i, a in enumerate(xy) for b in xy[i + 1 :])


def wagner_features(xy):
    points, N = xy.tolist(), len(xy)
    n, d, net = N - 1, diameter(points), math.dist(points[0], points[-1])
    steps = [(b[0] - a[0], b[1] - a[1]) for a, b in zip(points, points[1:])]
    length = sum(math.hypot(*step) for step in steps)
    curve = {lag: msd(points, lag, overlapping=False) for lag in range(1, max(N // 3, 5) + 1)}
    lags = np.arange(1, N // 3 + 1)
    slope = np.polyfit(np.log(lags), np.log([curve[lag] for lag in lags]), 1, w=np.sqrt(n // lags))[0]
    (small, large), axes = np.linalg.eigh(np.cov(xy.T, bias=True))
    along = (xy - xy.mean(axis=0)) @ axes[:, 1]
    return [
        max(slope, 0),
        -math.log(1 - (large - small) ** 2 / (2 * (large + small) ** 2)),
        net**2 / (N * sum(x**2 + y**2 for x, y in steps)),
        math.log(n) / (math.log(n) + math.log(d / length)),
        2 * sum(x**4 + y**4 for x, y in steps) / n / (3 * curve[1] ** 2) - 1,
        np.mean(along**4) / np.std(along, ddof=1) ** 4,
        curve[1] / curve[5] - 1 / 5,
        net / length,
        1 - math.exp(0.2048 - 2.5117 * max(curve[2] - curve[1], 0) / 4 * N / (d / 2) ** 2),
    ]


def finite_difference(loss, array, index, step=1e-6):
    original, values = array[index], []
    for change in (step, -step):
        array[index] = original + change
        values.append(loss())
    array[index] = original
    return (values[0] - values[1]) / (2 * step)
