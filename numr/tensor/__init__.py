"""Tensor decompositions, with the arguments of TensorLy. They are composed from other operations."""

from numr.tensor.canonical import parafac
from numr.tensor.formats import CPTensor, TTTensor, TuckerTensor, cp_to_tensor, tt_to_tensor, tucker_to_tensor
from numr.tensor.modes import fold, mode_dot, unfold
from numr.tensor.multilinear import hosvd, tucker
from numr.tensor.trains import tensor_train

__all__ = [
    "CPTensor",
    "TTTensor",
    "TuckerTensor",
    "cp_to_tensor",
    "fold",
    "hosvd",
    "mode_dot",
    "parafac",
    "tensor_train",
    "tt_to_tensor",
    "tucker",
    "tucker_to_tensor",
    "unfold",
]
