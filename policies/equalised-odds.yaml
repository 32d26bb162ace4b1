# Equalised odds is two gaps: groups must be alike in recall and in the false positive rate.
# The example model FAILS on purpose: it wrongly flags young borrowers far more often than others.
name: equalised-odds
version: 1.0.0
positive_class: default
threshold: 0.5
rules:
  - require: recall >= 0.85
    rationale: A model that flags nobody has no gaps.
  - require: precision >= 0.7
    rationale: Nor has one that flags everybody.
  - id: equal-recall
    require: gap(recall) <= 0.05
    per: age_band
  - id: equal-false-alarms
    require: gap(fpr) <= 0.05
    per: age_band
    rationale: People who would repay should have the same chance of a loan at any age.

tests:
  - name: the model that leans against young borrowers is rejected
    data: ../fixtures/equalised-odds.csv
    expect: fail
