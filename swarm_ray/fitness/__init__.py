"""Masks in, cross-validated scores out."""
