"""Metafrontiers: a frontier for each group, and a second one over those."""
