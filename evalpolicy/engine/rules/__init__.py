"""The evaluation of a rule. Start at `evaluation`, which holds a value against its limit.

- Which groups it judges: `scope`, with `naming`, `skipping` and `waiving`.
- How groups are compared: `spread` for all together, and `against` for each with a named one.
- Its confidence bounds: `bounds`, with `trials`.
- What keeps a worthless model or standard from counting: `chance`, `abstaining`, `unscored` and
  `weak_standards`.
"""
