- id: kripke
  name: kripke
  description: Check each changed model
  entry: kripke check --each
  language: system
  files: \.(pml|smv|prism|nm|sm|scxml|rules)$
  require_serial: true
- id: kripke-home
  name: kripke (Home Assistant)
  description: Check the repository as one Home Assistant configuration
  entry: kripke check .
  language: system
  files: \.(ya?ml|rules)$
  pass_filenames: false
