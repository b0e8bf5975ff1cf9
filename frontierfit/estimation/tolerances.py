"""The search's tolerances. Gaps are in log-likelihood points, and distances in coordinates."""

#: A climb stops when it expects to gain less than this. The rough rule's own error is about the
#: first. The last is for a closed form, on which Newton's steps cost little.
ROUGH_GAIN, FINE_GAIN, EXACT_GAIN = 2e-4, 2e-7, 1e-9
#: Rounding and integration errors add up, so those grow in proportion above this many rows.
MANY_ROWS = 5000
#: Steps in a climb. One that needs more is on a long ridge, and goes on only if it is the best.
STEPS = 80
#: To gain less in a round of further steps is to creep along a flat ridge, towards a supremum.
CREEP = 5e-3
#: Rounds of further steps, after which a climb that is still rising has no maximum to reach.
ROUNDS = 8

#: Within this distance integrands are alike, and an evaluator's work is worth reusing.
NEARBY = 0.6
#: A climb this near to a known maximum, and no higher, ends there too.
JOINING = 0.06
#: A coordinate with less curvature than this, a standard error above 4, counts in no distance.
NEARLY_FLAT = 0.05
#: With less than this, a standard error above 30, the data do not determine it.
FLAT = 1e-3
#: Maxima whose likelihoods agree to this are one. Rough ones need agree only to 20 ROUGH_GAIN.
TIE = 1e-3

#: While maxima abound, the random starts go on up to this many times their planned number, as far
#: as so many copies of the sample have no more rows than that.
MORE_STARTS, FEW_ROWS = 4, 1500
#: A nested model's maxima are starts if they are this near to its best, and there are so many.
NESTED_GAP, NESTED_COUNT = 3.0, 3
#: The rough rule misjudges a maximum's likelihood by less than this.
ROUGH_ERROR = 0.5
#: Maxima further than this below the best cannot overtake it, and are not polished.
POLISH_GAP = 2.5
