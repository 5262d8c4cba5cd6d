"""Scoring: metrics, benchmark folders and reports."""
