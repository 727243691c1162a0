# One pull request a week for each ecosystem, of versions that have been public for a week: most hijacked releases are
# withdrawn sooner. Security updates do not wait.
version: 2
updates:
  - package-ecosystem: github-actions
    directory: /
    schedule: {interval: weekly}
    cooldown: {default-days: 7}
    groups:
      actions: {patterns: ["*"]}

  - package-ecosystem: cargo
    directory: /
    schedule: {interval: weekly}
    cooldown: {default-days: 7}
    groups:
      crates: {patterns: ["*"]}

  - package-ecosystem: npm
    directory: /tests/browser
    schedule: {interval: weekly}
    cooldown: {default-days: 7}
    groups:
      browser-tests: {patterns: ["*"]}
