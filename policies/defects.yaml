# Both errors matter, nobody has priced them, and good parts are too many for accuracy to mean much: use F1.
name: defects
version: 1.0.0
positive_class: defective
threshold: {maximize: f1}
rules:
  - require: f1 >= 0.85
    rationale: Shipping a bad part and scrapping a good one hurt about equally.

tests:
  - name: finding half of the defects is 94% accurate, and is rejected
    given: {tp: 36, fp: 0, fn: 36, tn: 528}
    expect: fail
