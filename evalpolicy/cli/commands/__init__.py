"""A module for each command, with a function of the same name.

`--help` imports them all, so each imports what it runs only once it is called.
"""
