"""Legalizations for any target: its types and ranks, and the sizes that files can hold."""
