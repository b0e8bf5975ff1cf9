"""The built-in copulas."""

from frontierfit.families.copulas.archimedean import AliMikhailHaq, Clayton, Frank, Gumbel, Joe
from frontierfit.families.copulas.constructions import Folded
from frontierfit.families.copulas.elementary import (
    FarlieGumbelMorgenstern,
    Gaussian,
    Independence,
    Plackett,
    Quadratic,
)

INDEPENDENCE = Independence()
GAUSSIAN = Gaussian()
COPULAS = (
    INDEPENDENCE,
    FarlieGumbelMorgenstern(),
    GAUSSIAN,
    Frank(),
    Clayton(),
    Gumbel(),
    Joe(),
    AliMikhailHaq(),
    Plackett(),
    # Amsler, Prokhorov and Schmidt's two copulas are both folded.
    Folded(Quadratic(), "aps2a"),
    Folded(FarlieGumbelMorgenstern(), "aps2b"),
)
