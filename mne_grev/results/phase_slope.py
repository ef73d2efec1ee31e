"""The result of the phase slope index."""

from __future__ import annotations

import numpy as np

from .links import Result
from .significance import Thresholded
from .summary import count_links


class PhaseSlopeResult(Thresholded, Result):
    """The phase slope index and the imaginary coherency. See :class:`Result`.

    Both change sign with the direction of a link. A link is *significant* if its "psi"
    is significantly above zero, which means that the source leads. "p_imcoh" tests the
    imaginary coherency on both sides, as its sign alone does not tell who leads.
    """

    _p = "p_psi"
    _tested = ("p_psi", "p_imcoh", "withheld")

    @property
    def default_measure(self) -> str:
        """The measure used where none is named."""
        return "psi"

    @property
    def measure_names(self) -> list[str]:
        """The measures that :meth:`get_data` accepts."""
        return [*super().measure_names, "p_imcoh_corrected"]

    def _family(self, measure: str) -> np.ndarray:
        """Give a link that equipment delay may explain a p-value of 1."""
        family = super()._family(measure)
        if "withheld" not in self.measures:
            return family
        return np.maximum(family, super()._family("withheld"))

    def _derive(self, measure: str) -> np.ndarray:
        if measure == "p_imcoh_corrected":
            return self._corrected(self._family("p_imcoh"))
        return super()._derive(measure)

    def _findings(self) -> dict[str, str]:
        psi, withheld = self.measures["psi"], (self.computed & ~self.valid).sum()
        leading = f"{count_links(self.significant, psi)}, where the source leads"
        if withheld:
            leading += f" ({withheld:,} left out that equipment delay may explain)"
        lagged = self._values("p_imcoh_corrected") <= self.alpha
        return {
            "Significant": leading,
            "Imaginary coherency": f"not zero in {count_links(lagged, psi)}",
            "Threshold": self._describe_threshold(),
        }
