"""Reads, checks and writes pipelines, their plugins and the options of a conversion."""
