"""Cures for what rustnn lacks or gets wrong."""
