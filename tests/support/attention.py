"""Attention and its gradients in plain NumPy."""

import numpy as np


def attention_weights(query, key, mask=None, is_causal=False, scale=None):
    scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    is_blind = (scores == -np.inf).all(-1, keepdims=True)
    scores = np.where(is_blind, 0, scores)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.where(is_blind, 0, weights / weights.sum(-1, keepdims=True))


def attention(query, key, value, *arguments, **keywords):
    return attention_weights(query, key, *arguments, **keywords) @ value


def attention_gradients(g, query, key, value, *arguments):
    weights = attention_weights(query, key, *arguments)
    slopes = weights * (g @ value.mT - (g * (weights @ value)).sum(-1, keepdims=True))
    slopes /= np.sqrt(query.shape[-1])
    return slopes @ key, slopes.mT @ query, weights.mT @ g
