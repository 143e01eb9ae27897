"""From outcomes to claims: contrasts, their designs, verdicts and power."""
