name: Check fork alignment
description: Prove that every path which the fork's ledger does not declare equals upstream's tag.

inputs:
  upstream-url:
    description: Upstream's URL. By default it comes from the config of a pull request's base.
    default: ""
  strict:
    description: Fail on warnings too.
    default: "false"

runs:
  using: composite
  steps:
    - name: Check, and review
      shell: bash
      env:
        UPSTREAM_URL: ${{ inputs.upstream-url }}
        STRICT: ${{ inputs.strict }}
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        QUEUE_SHA: ${{ github.event.merge_group.base_sha }}
        READ_TOKEN: ${{ github.token }}
      run: |
        # The tool comes from the very commit that the caller pinned this action to.
        tool="$RUNNER_TEMP/fork/bin"
        python3 -I -m venv "$RUNNER_TEMP/fork"
        "$tool/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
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
            fetch --deepen=100 "$base" "$(git rev-parse HEAD)" || true
          fetch 'refs/notes/fork-gate*:refs/notes/fork-gate*' || true  # the caller may have its own
        fi
        flags=(--upstream "$UPSTREAM_URL" --upstream-from "$base")
        [ "$STRICT" != true ] || flags+=(--strict)
        if [ -n "$base" ]; then
          review=$("$tool/fork" review "${flags[@]}" --format markdown "$base") || failed=$?
          if [ -n "$review" ]; then
            printf '%s\n' "$review" >> "$GITHUB_STEP_SUMMARY"
            export GITHUB_STEP_SUMMARY=
          fi
        fi
        "$tool/check-alignment" "${flags[@]}" --format github
        [ -z "${failed:-}" ] || echo "::error::The review fails. This job's summary says why."
        exit "${failed:-0}"
