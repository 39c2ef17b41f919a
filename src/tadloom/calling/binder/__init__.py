"""BINDER (Liu, Liu and Liu 2025): community votes and a neural network must agree on a boundary."""

from tadloom.calling.binder.caller import BinderCaller

__all__ = ["BinderCaller"]
