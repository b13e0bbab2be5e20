"""The padding rules, a file per family of operators."""
