"""Local and recorded models, behind one way to get their outputs."""
