"""The default method."""

from tadloom.calling.tadloom.caller import TadloomCaller

__all__ = ["TadloomCaller"]
