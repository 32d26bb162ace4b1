"""Exact searches for one threshold.

Every score that could matter is tried, and tied scores move together.
"""
