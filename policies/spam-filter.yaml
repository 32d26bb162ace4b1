# A false alarm hides real mail: limit precision and the false positive rate, then catch as much as they allow.
name: spam-filter
version: 1.0.0
positive_class: spam
threshold: {maximize: recall, among: passing}
rules:
  - require: precision >= 0.98
    rationale: People stop checking a spam folder only if nearly all of it is spam.
  - require: fpr <= 0.5%
    rationale: Unlike precision, this does not improve when more spam arrives.
  - require: recall >= 0.8
    rationale: Without it, a filter that catches one message would pass.

tests:
  - name: catching all spam does not excuse losing 1% of real mail
    given: {tp: 3000, fp: 10, fn: 0, tn: 990}
    expect: fail
  - name: a filter that catches one message is rejected
    given: {tp: 1, fp: 0, fn: 299, tn: 700}
    expect: fail
  - name: a careful filter is accepted
    given: {tp: 270, fp: 2, fn: 30, tn: 698}
    expect: pass
