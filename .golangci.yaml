version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    errcheck:
      check-type-assertions: true
    misspell:
      ignore-rules: [cancelled, labelled, labeller]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        cell-holds-no-key:
          files: ["**/packages/agent/**", "**/packages/toolbox/**", "**/packages/documents/**", "**/packages/launcher/**", "!$test"]
          deny:
            - {pkg: bailey/packages/vault, desc: what runs in the cell imports nothing that holds a key}
            - {pkg: bailey/packages/sentinel, desc: what runs in the cell imports nothing that holds a key}
            - {pkg: bailey/packages/egress, desc: what runs in the cell imports nothing that holds a key}
            - {pkg: bailey/packages/store, desc: what runs in the cell imports nothing that holds a key}
            - {pkg: bailey/packages/connectors, desc: what runs in the cell imports nothing that holds a key}
            - {pkg: filippo.io/age, desc: what runs in the cell imports nothing that holds a key}
        core-imports-no-connector:
          files: ["**/packages/supervisor/**", "**/packages/cell/**", "**/packages/vault/**", "**/packages/sentinel/**", "**/packages/egress/**", "**/bpf/**", "!$test"]
          deny:
            - {pkg: bailey/packages/connectors, desc: the trusted core imports no connector}
            - {pkg: bailey/packages/agent, desc: the trusted core imports nothing from the cell}
        stand-ins-stay-in-tests:
          files: ["!$test", "!**/packages/testworld/**", "!**/packages/bench/**", "!**/*test/*.go"]
          deny:
            - {pkg: bailey/packages/testworld, desc: stand-ins live in test code only}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  build-tags: [soak]
  allow-serial-runners: true
