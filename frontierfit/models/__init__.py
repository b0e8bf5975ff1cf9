"""Cross-sections, panels and systems: coefficients in, log-likelihood out."""
