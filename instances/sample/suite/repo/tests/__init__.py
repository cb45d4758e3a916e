"""Tests for tallybook."""
