"""An audit of the labels: a blind sample is labelled again, and the rates are corrected by it."""
