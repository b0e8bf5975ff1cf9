"""What follows from an estimate: scores, effects, draws and the verdict."""
