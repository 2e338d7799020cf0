# Proves that every path which the ledger does not declare equals upstream's tag, and that a
# pull request which moves the base loses no change of either side.
name: Fork check

on:
  pull_request:
  merge_group:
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
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      QUEUE_SHA: ${{ github.event.merge_group.base_sha }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: 2
          persist-credentials: false

      - name: Install fork
        env:
          TOOL_SOURCE: TOOL_SOURCE_HERE
        run: |
          python3 -I -m venv "$RUNNER_TEMP/fork"
          "$RUNNER_TEMP/fork/bin/pip" install --quiet "$TOOL_SOURCE"
          echo "$RUNNER_TEMP/fork/bin" >> "$GITHUB_PATH"

      - name: Check, and review
        env:
          READ_TOKEN: ${{ github.token }}
          # Only for a private upstream: https://USER:TOKEN@HOST
          FORK_UPSTREAM_CREDENTIALS: ${{ secrets.FORK_UPSTREAM_CREDENTIALS }}
        run: |
          fetch() {
            git -c credential.helper= \
              -c 'credential.helper=!f() { echo username=x-access-token; echo "password=$READ_TOKEN"; }; f' \
              fetch --quiet --no-tags origin "$@"
          }
          base=${BASE_SHA:-$QUEUE_SHA}
          if [ -n "$base" ]; then
            # The event's base can lag behind the commit that the forge merged the request into.
            read -r first second _ < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | xargs)
            [ -z "$second" ] || [ "$second" != "$HEAD_SHA" ] || base=$first
            git cat-file -e "$base" 2>/dev/null || fetch --depth=1 "$base"
            # Where the base moves, the review reads the request's commits for their waivers.
            { git merge-base "$base" HEAD >/dev/null && git diff --quiet "$base" HEAD -- '*upstream.lock'; } ||
              fetch --deepen=100 "$base" "$(git rev-parse HEAD)"
            fetch '+refs/notes/fork-gate*:refs/notes/fork-gate*'
          fi
          trust=(--upstream "$UPSTREAM_URL" --upstream-from "$base")
          if [ -n "$base" ]; then
            review=$(fork review "${trust[@]}" --format markdown "$base") || failed=$?
            if [ -n "$review" ]; then
              printf '%s\n' "$review" >> "$GITHUB_STEP_SUMMARY"
              export GITHUB_STEP_SUMMARY=
            fi
          fi
          check-alignment "${trust[@]}" --format github
          [ -z "${failed:-}" ] || echo "::error::The review fails. This job's summary says why."
          exit "${failed:-0}"
