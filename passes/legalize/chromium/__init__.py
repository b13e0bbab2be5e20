"""Cures for what Chromium lacks, gets wrong or runs slowly."""
