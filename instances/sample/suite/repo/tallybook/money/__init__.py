"""Exact amounts in a currency."""
