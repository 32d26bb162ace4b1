"""The certified search: `confidence` at a threshold that is searched on the judged rows.

The thresholds that are certified are so all at once: the chance that any of them truly breaks an
error rule is at most the error rate. So a search may pick among them as it likes.

- Each `Family` of rules has an equal share of the error rate.
- Where flags move a metric one way only, every threshold is tested at that whole share, in every
  rule and group. The bad thresholds all lie beyond one boundary, and to certify any of them is to
  pass the test at that boundary, in the one rule and group that set it.
- Precision can fall and rise again, so it is tested along `sequences`.
"""
