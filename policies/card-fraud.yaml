# The cheapest threshold raises more alerts than the team can review: take the cheapest at which the rules hold.
name: card-fraud
version: 1.0.0
positive_class: fraud
columns: {id: id, score: challenger, baseline_score: champion}
costs:
  false_negative: {column: amount} # a miss costs what was stolen
  false_positive: 4 # a review, and an annoyed customer
threshold: cheapest_passing
baseline_threshold: 0.5 # what the champion runs with today
rules:
  - id: alert-budget
    require: flag_rate <= 6%
    rationale: The review team can handle 6 alerts in 100 payments.
  - id: recall-per-country
    require: recall >= 0.75
    per: country
    skip_groups_under: {positives: 10}
    rationale: A good total must not hide a country where fraud gets through.
  - id: cheaper-than-champion
    require: cost <= baseline * 0.9
    rationale: A change of model has to pay for itself.
  - id: ranks-as-well-as-champion
    require: average_precision >= baseline
