# A miss is far worse than a false alarm: put a floor on recall, and let the costs choose the threshold.
name: cancer-screening
version: 1.0.0
positive_class: malignant
columns: {label: diagnosis, score: p_malignant}
costs: {false_negative: 100, false_positive: 1}
rules:
  - require: recall >= 0.99
    rationale: A missed tumour can be fatal.
  - require: precision >= 0.70
    rationale: Each false alarm is a needless biopsy.

tests:
  - name: a model that always says benign is rejected
    given: {tp: 0, fp: 0, fn: 42, tn: 72}
    expect: fail
  - name: a model that always says malignant is rejected
    given: {tp: 42, fp: 72, fn: 0, tn: 0}
    expect: fail
  - name: the example model is accepted
    data: ../fixtures/breast-cancer.csv
    expect: pass
