"""Optimisers, which change parameters in place."""

from numr.nn.optim.adam import Adam, AdamW
from numr.nn.optim.clipping import clip_grad_norm
from numr.nn.optim.groups import ParamGroup
from numr.nn.optim.optimizer import Optimizer
from numr.nn.optim.sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "ParamGroup", "clip_grad_norm"]
