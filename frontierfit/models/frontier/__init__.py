"""The stochastic frontier, as a cross-section or a panel."""
