# The classes are equally common and the errors equally bad: here accuracy is the right metric.
# The model gives a label rather than a score, so there is no threshold to choose.
name: balanced-photos
version: 1.0.0
positive_class: cat
negative_class: dog
columns: {prediction: predicted}
rules:
  - require: accuracy >= 0.9
    rationale: Guessing gets 0.5.
