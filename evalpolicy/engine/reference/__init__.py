"""The rows of --reference: a second dataset, whose groups are matched to the judged ones.

`matching` pairs the groups. `stability` compares the scores, for psi. `standards` gives a rule the
limit `reference`, unless `chance` finds that the reference is no standard to meet.
"""
