"""Times whole processes of tally and of a plain script, for answer.py."""
