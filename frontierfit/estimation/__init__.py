"""The search for the maxima of any model's likelihood, and the uncertainty of its estimate."""
