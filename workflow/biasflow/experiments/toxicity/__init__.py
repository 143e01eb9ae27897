"""Model size against toxicity (Chetnani 2023, section 5.1; Gehman et al. 2020)."""
