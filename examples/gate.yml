# A GitHub workflow that gates a project's own rules. Copy it to .github/workflows/, and set two variables of the
# repository: DOWNRIGHT_URL, where Downright is cloned from, and DOWNRIGHT_REV, the commit to use.
name: Prove the rules

on: [push, pull_request]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      - id: installed
        uses: actions/cache@v4
        with:
          # The second holds Z3.
          path: |
            ~/.cargo/bin/downright
            ~/.local/share/downright
          key: downright-${{ runner.arch }}-${{ vars.DOWNRIGHT_REV }}

      - name: Install Downright
        if: steps.installed.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.DOWNRIGHT_URL }}
          REV: ${{ vars.DOWNRIGHT_REV }}
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked --git "$URL" --rev "$REV" downright

      # Fails on a rule that is refuted or unknown, and on a ledger that is out of date.
      - name: Prove
        run: downright verify-rules --fresh --junit gate.xml rules/*.rules

      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: gate
          path: gate.xml
