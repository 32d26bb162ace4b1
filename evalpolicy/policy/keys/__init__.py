"""The value of each key of a policy or a rule: its type, and how it is parsed from YAML."""
