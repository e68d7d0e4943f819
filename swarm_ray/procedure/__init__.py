"""Resample, rank, search, fit and assess. Every interface calls this one procedure."""
