"""The oracles: what a reply says, and whether that passes."""
