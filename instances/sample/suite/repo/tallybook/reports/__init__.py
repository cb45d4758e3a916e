"""Summaries of invoices and of the books."""
