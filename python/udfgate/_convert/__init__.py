"""Converts whole columns between Arrow and Python, with converters chosen once for each type."""
