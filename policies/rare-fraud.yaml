# Analysts work down a ranked queue, so there is no threshold. With 1% fraud, ROC AUC looks near perfect while
# the queue is full of false alarms: judge the ranking by average precision.
name: rare-fraud
version: 1.0.0
positive_class: fraud
rules:
  - require: average_precision >= 0.5
    rationale: A random ranking gets about 0.01, the share of fraud.
  - show: roc_auc
