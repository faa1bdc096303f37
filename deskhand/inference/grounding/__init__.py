"""Whether a reply says only what its evidence says."""
