- id: check-alignment
  name: check fork alignment
  description: Prove that what is staged differs from upstream's tag only as the ledger declares.
  entry: check-alignment --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
