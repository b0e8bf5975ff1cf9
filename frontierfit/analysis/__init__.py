"""What follows from an estimate: intervals, scores, effects and notes."""
