"""For estimators that cut numeric columns into named sets."""

from typing import Any

from mistwood.encoding.partitions import Partition


class Partitioned:
    model_: Any

    @property
    def partitions_(self) -> dict[str, Partition]:
        """Each numeric column's sets, in its own units. Print one, or read its `sets`."""
        return {each.column.name: each for each in self.model_.encoder.partitions if each}
