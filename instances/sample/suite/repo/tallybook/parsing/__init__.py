"""Readers for text from banks and spreadsheets."""
