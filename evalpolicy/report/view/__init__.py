"""An outcome in the words and the order that every format for people shares.

A format takes an `OutcomeView`, chooses how much of it there is room for, and lays that out.
Nothing here is escaped: that is each format's job.
"""
