"""How far a scorer can be trusted: its agreement with Perspective, and its bias."""
