"""The peers that are written in Python. Each runs in a process of its own: see worker.py."""
