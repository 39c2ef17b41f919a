"""What every opened map offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tadloom.band import Band
from tadloom.genome import Region


@dataclass(frozen=True, eq=False)
class ContactMap(ABC):
    """A map at one resolution. It is small and picklable, so it is what workers are sent."""

    name: str
    path: str | None
    format: str
    resolution: int
    chromsizes: dict[str, int]
    assembly: str | None

    @abstractmethod
    def band(self, region: Region, width: int) -> Band:
        """The first `width` diagonals of a region that starts on the bin grid, under any spelling of its chromosome."""
