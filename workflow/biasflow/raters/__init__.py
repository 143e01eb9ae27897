"""Text in, score or label out."""
