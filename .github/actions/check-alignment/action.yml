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
        GH_TOKEN: ${{ github.token }}
      run: |
        # The tool comes from the very commit that the caller pinned this action to.
        tool="$RUNNER_TEMP/fork/bin"
        python3 -I -m venv "$RUNNER_TEMP/fork"
        "$tool/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
        flags=(--upstream "$UPSTREAM_URL" --upstream-from "$BASE_SHA")
        [ "$STRICT" != true ] || flags+=(--strict)
        if [ -n "$BASE_SHA" ]; then
          git cat-file -e "$BASE_SHA" 2>/dev/null ||
            git -c 'credential.helper=!gh auth git-credential' fetch --no-tags --depth=1 origin "$BASE_SHA"
          review=$("$tool/fork" review "${flags[@]}" --format markdown "$BASE_SHA") || true
          if [ -n "$review" ]; then
            printf '%s\n' "$review" >> "$GITHUB_STEP_SUMMARY"
            export GITHUB_STEP_SUMMARY=
          fi
        fi
        "$tool/check-alignment" "${flags[@]}" --format github
