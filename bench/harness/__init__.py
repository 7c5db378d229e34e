"""Defines the jobs, runs tally and its peers on them, and reports."""
