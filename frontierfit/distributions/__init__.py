"""The convolution and the vine, assembled from whichever families are chosen."""
