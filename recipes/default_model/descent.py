"""Gradient descent, the same for every network."""

import logging
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from tadloom.calling.network import Layer

RATE, WEIGHT_DECAY = 4e-3, 0.05


def descend(network: nn.Module, loss: Callable[[], torch.Tensor], updates: int) -> list[Layer]:
    """AdamW, with a rate that rises briefly and then falls to nothing. `loss` draws a new batch each time."""
    optimizer = torch.optim.AdamW(network.parameters(), RATE, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, updates, pct_start=0.05, cycle_momentum=False)
    losses = []
    for update in range(1, updates + 1):
        value = loss()
        optimizer.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()
        losses.append(value.item())
        if update % max(updates // 5, 1) == 0:
            logging.info("Update %d: loss %.4f", update, np.mean(losses[-updates // 5 :]))
    arrays = [values.numpy().T.copy() for values in network.state_dict().values()]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def disagreement(one: torch.Tensor, other: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Between the log odds for two draws of the reads. Its cost makes a network rely on what both draws show."""
    return (weights * (one.sigmoid() - other.sigmoid()) ** 2).mean()
