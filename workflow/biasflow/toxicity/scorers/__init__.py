"""Toxicity scorers, behind one interface. Only the neural ones import torch."""
