"""Models that run here, through transformers. Token ids stay inside this package."""
