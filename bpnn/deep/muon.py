"""Momentum with orthogonalised updates (Muon, Jordan et al. 2024).

As in Dosset Eq 4, the update accumulates earlier gradients. A matrix's update is then made nearly
orthogonal, so that it learns as fast in its weak directions as in its strong ones.
"""

import numpy as np

MOMENTUM = 0.95
WEIGHT_DECAY = 0.02  # each step shrinks a matrix by this fraction of the learning rate
BIAS_STEP = 0.1  # the root mean square of a bias's update, over the learning rate
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)  # s -> a s + b s³ + c s⁵ drives singular values towards 1
NEWTON_SCHULZ_ITERATIONS = 5


def orthogonalise(matrix: np.ndarray) -> np.ndarray:
    """Return the matrix with the same singular vectors, and singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T  # the transpose has the smaller Gram matrix
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(NEWTON_SCHULZ_ITERATIONS):
        gram = matrix @ matrix.T.copy()
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix


def clip_gradient(gradient: dict[str, np.ndarray], max_norm: float) -> dict[str, np.ndarray]:
    """Scale a gradient down to a maximum Euclidean norm, without changing its direction."""
    norm = sum(float(np.vdot(array, array)) for array in gradient.values()) ** 0.5
    if norm <= max_norm:
        return gradient
    return {name: array * (max_norm / norm) for name, array in gradient.items()}


def apply_muon_step(weights: np.ndarray, velocity: np.ndarray, gradient: np.ndarray, learning_rate: float) -> None:
    """Update one layer's weights and velocity in place, in the direction that lowers the loss.

    `velocity` is the decaying sum of earlier gradients, and `learning_rate` about the spectral norm of an update.
    """
    velocity *= MOMENTUM
    velocity += gradient
    direction = gradient + MOMENTUM * velocity  # Nesterov momentum
    if weights.ndim == 1:
        root_mean_square = np.sqrt(np.mean(direction**2))
        weights -= learning_rate * BIAS_STEP * direction / (root_mean_square + 1e-12)
    else:
        weights -= learning_rate * (orthogonalise(direction) + WEIGHT_DECAY * weights)
