"""Learning from gold links without torch: the link classifier that corrects `hmm` and `hybrid`."""
