- id: evalpolicy-lint
  name: evalpolicy lint
  description: Find errors, rules that contradict each other and expired waivers in policies.
  entry: evalpolicy lint
  language: python
  files: (^|/)policies/.*\.ya?ml$
  require_serial: true # one start-up for all files

- id: evalpolicy-test
  name: evalpolicy test
  description: Run the cases that policies list under `tests`.
  entry: evalpolicy test
  language: python
  files: (^|/)policies/.*\.ya?ml$
  require_serial: true
