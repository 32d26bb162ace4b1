"""What to expect on new rows of a threshold that was searched on the judged ones.

`reach` gives the thresholds near the chosen one, and `cells` sums the rows between them. `bootstrap`
searches again on resamples of those sums to see how much the search flatters, and `holding` asks
whether the rules survive that. `by_group` and `band` are the bootstrap for several thresholds, and
`outlook` joins them all.

Draws are seeded, and RandomState's streams are frozen, so a record can be reproduced.
"""
