"""Gradient descent, the same for every network."""

import logging
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

RATE, WEIGHT_DECAY = 4e-3, 0.05


def descend(network: nn.Module, loss: Callable[[], torch.Tensor], updates: int) -> None:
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
        if update % (updates // 5) == 0:
            logging.info("Update %d: loss %.4f", update, np.mean(losses[-updates // 5 :]))


def arrays_of(network: nn.Module) -> dict[str, np.ndarray]:
    """The weights, as (inputs, outputs), and the biases, by name."""
    return {name: values.numpy().T.copy() for name, values in network.state_dict().items()}
