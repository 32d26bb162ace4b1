"""From an evaluator to an outcome: the decision that is judged, each rule's result and reason,
advice and notes.
"""
