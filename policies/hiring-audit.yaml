# Impact ratios need no labels: each group's selection rate is divided by the highest group's.
# The four-fifths limit is a rule of thumb. Passing this policy does not show compliance with any law.
name: hiring-audit
version: 1.0.0
positive_class: selected
threshold: 60 # the score from which an applicant is invited
rules:
  - require: selection_rate <= 60%
    rationale: A tool that selects everyone has perfect ratios.
  - id: impact-by-sex
    require: ratio(selection_rate) >= 0.8
    per: sex
    skip_missing: true # a skipped group is still reported, with its count and rate
  - id: impact-by-race
    require: ratio(selection_rate) >= 0.8
    per: race
    skip_missing: true
    skip_groups_under: 2%
  - id: impact-by-sex-and-race
    require: ratio(selection_rate) >= 0.8
    per: [sex, race]
    skip_missing: true
    skip_groups_under: 2%
    rationale: Rates can be even by sex and by race, and uneven where the two cross.
