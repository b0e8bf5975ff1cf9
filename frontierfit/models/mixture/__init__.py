"""Mixtures of frontiers: latent classes, and a share of fully efficient firms."""
