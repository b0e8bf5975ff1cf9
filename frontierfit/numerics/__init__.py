"""Quadrature, interpolation and maximisation. Nothing here knows any economics."""
