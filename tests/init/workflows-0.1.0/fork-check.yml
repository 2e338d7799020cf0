# Proves that every path which the ledger does not declare equals upstream's tag.
name: Fork check

on:
  pull_request:
  push:

permissions:
  contents: read

jobs:
  check:
    name: Check alignment
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      # A pull request can edit fork/config.yaml. So upstream's URL comes from this repository
      # variable, or if that is unset, from the config of the branch that the request targets.
      UPSTREAM_URL: ${{ vars.FORK_UPSTREAM_URL }}
      BASE_SHA: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false

      - name: Install fork
        env:
          TOOL_SOURCE: TOOL_SOURCE_HERE
        run: |
          python3 -I -m venv "$RUNNER_TEMP/fork"
          "$RUNNER_TEMP/fork/bin/pip" install --quiet "$TOOL_SOURCE"
          echo "$RUNNER_TEMP/fork/bin" >> "$GITHUB_PATH"

      - name: Fetch the base of the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ -n "$BASE_SHA" ] && ! git cat-file -e "$BASE_SHA" 2>/dev/null; then
            git -c 'credential.helper=!gh auth git-credential' fetch --no-tags --depth=1 origin "$BASE_SHA"
          fi

      - name: Check, and review
        run: |
          trust=(--upstream "$UPSTREAM_URL" --upstream-from "$BASE_SHA")
          if [ -n "$BASE_SHA" ]; then
            # It exits as the check does, which decides below.
            review=$(fork review "${trust[@]}" --format markdown "$BASE_SHA") || true
            if [ -n "$review" ]; then
              printf '%s\n' "$review" >> "$GITHUB_STEP_SUMMARY"
              export GITHUB_STEP_SUMMARY=
            fi
          fi
          check-alignment "${trust[@]}" --format github
