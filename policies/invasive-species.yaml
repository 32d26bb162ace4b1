# One missed insect can found a colony and a false alarm costs a glance: the most recall above a floor on accuracy.
name: invasive-species
version: 1.0.0
positive_class: invasive
threshold: {maximize: recall, among: passing}
rules:
  - require: recall >= 0.95
    rationale: An infestation is cheap to stop only while it is small.
  - require: accuracy >= 0.85
    rationale: The field team cannot visit every trap.

tests:
  - name: never raising the alarm is 92% accurate, and is rejected
    given: {tp: 0, fp: 0, fn: 40, tn: 460}
    expect: fail
  - name: always raising the alarm has perfect recall, and is rejected
    given: {tp: 40, fp: 460, fn: 0, tn: 0}
    expect: fail
