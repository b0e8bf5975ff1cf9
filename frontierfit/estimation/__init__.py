"""Starting values, the search, the verdict and the covariance."""
