"""Invoicing and double-entry bookkeeping."""

__version__ = "0.4.0"
