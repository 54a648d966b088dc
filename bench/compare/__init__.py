"""A lab that runs the same programs under several isolation layers. See docs/comparison.md."""
