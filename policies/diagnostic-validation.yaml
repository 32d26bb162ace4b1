# A validation study judges the bounds, not the estimates, at a threshold locked before the data was seen.
name: diagnostic-validation
version: 1.0.0
positive_class: referable
columns:
  id: image
  label: reference
  cluster: patient # images of one patient are not independent, so the bounds widen
threshold: 0.5
rules:
  - id: sensitivity
    require: sensitivity >= 0.9
    confidence: 95% two-sided
    rationale: A patient who is not referred goes untreated until the next screening.
  - id: specificity
    require: specificity >= 0.9
    confidence: 95% two-sided
    rationale: Needless referrals delay those who need the clinic.
  # The study is not sized to prove each site by itself, so these have no limit.
  - {id: sensitivity-per-site, show: sensitivity, per: site, confidence: 95% two-sided}
  - {id: specificity-per-site, show: specificity, per: site, confidence: 95% two-sided}
