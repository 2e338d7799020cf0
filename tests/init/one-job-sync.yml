# For each upstream, keeps one pull request open that syncs the fork to its latest release.
# Where a sync is refused, it keeps an issue open instead.
name: Fork sync

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
    inputs:
      tag:
        description: The tag or commit to sync to. By default, the latest release.
      drop:
        description: Paths of upstream's to keep out, with spaces between them.
      waive:
        description: Errors to let pass, as RULE or RULE:NAME, with spaces between them.
      upstream:
        description: If there are several, the name of the one to sync, or . for the root's.

permissions:
  contents: read

concurrency:
  group: fork-sync

jobs:
  sync:
    name: Sync
    strategy:
      fail-fast: false
      matrix:
        # To serve more branches each day, set that variable to a list: ["main", "release-1"]
        base: ${{ fromJSON(github.event_name == 'schedule' && vars.FORK_SYNC_BRANCHES || format('["{0}"]', github.ref_name)) }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      BASE: ${{ matrix.base }}
      DEFAULT_BRANCH: ${{ github.event.repository.default_branch || github.ref_name }}
      TAG: ${{ inputs.tag }}
      DROP: ${{ inputs.drop }}
      WAIVE: ${{ inputs.waive }}
      ONLY: ${{ inputs.upstream }}
      GIT_AUTHOR_NAME: fork sync
      GIT_AUTHOR_EMAIL: fork-sync@users.noreply.github.com
      GIT_COMMITTER_NAME: fork sync
      GIT_COMMITTER_EMAIL: fork-sync@users.noreply.github.com
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          ref: ${{ matrix.base }}
          persist-credentials: false

      - name: Install fork
        env:
          TOOL_SOURCE: TOOL_SOURCE_HERE
        run: |
          python3 -I -m venv "$RUNNER_TEMP/fork"
          "$RUNNER_TEMP/fork/bin/pip" install --quiet "$TOOL_SOURCE"
          echo "$RUNNER_TEMP/fork/bin" >> "$GITHUB_PATH"

      - name: Fetch the gate's records and the resolutions of conflicts
        env:
          READ_TOKEN: ${{ github.token }}
        run: |
          fetch() {
            git -c credential.helper= \
              -c 'credential.helper=!f() { echo username=x-access-token; echo "password=$READ_TOKEN"; }; f' \
              fetch --quiet --no-tags origin "$@"
          }
          # As patterns, so that git does not fail where there are none.
          fetch '+refs/notes/fork-gate*:refs/notes/fork-gate*' '+refs/fork/resolved*:refs/fork/resolved*'

      # Without the token that may write, since `regenerate` commands run here.
      - name: Sync
        id: sync
        env:
          # Only for a private upstream: https://USER:TOKEN@HOST
          FORK_UPSTREAM_CREDENTIALS: ${{ secrets.FORK_UPSTREAM_CREDENTIALS }}
        run: |
          flags=(--drop-watched) failed=0 found=0
          while read -r word; do [ -z "$word" ] || flags+=(--drop "$word"); done < <(tr ' ' '\n' <<< "$DROP")
          while read -r word; do [ -z "$word" ] || flags+=(--waive "$word"); done < <(tr ' ' '\n' <<< "$WAIVE")
          : > "$RUNNER_TEMP/branches"
          for config in fork/config.yaml fork/upstreams/*/config.yaml; do
            name=$(basename "$(dirname "$config")")
            branch=fork-sync-$name
            [ "$config" != fork/config.yaml ] || name=. branch=fork-sync
            [ "$BASE" = "$DEFAULT_BRANCH" ] || branch=$branch--$BASE
            [[ -f $config && ${ONLY:-$name} == "$name" ]] || continue
            status=0 found=1
            fork -u "$name" sync --branch "$branch" "${flags[@]}" -- "${TAG:-latest}" || status=$?
            # 1 is a refusal, which `fork propose` puts into an issue.
            if [ "$status" -le 1 ]; then echo "$branch" >> "$RUNNER_TEMP/branches"; else failed=1; fi
          done
          [ "$found" = 1 ] || { echo "::error::This branch has no such upstream."; exit 1; }
          exit "$failed"

      - name: Propose
        if: ${{ !cancelled() && steps.sync.outcome != 'skipped' }}
        env:
          FORK_SYNC_TOKEN: ${{ secrets.FORK_SYNC_TOKEN }}
          FORK_UPSTREAM_CREDENTIALS: ${{ secrets.FORK_UPSTREAM_CREDENTIALS }}
        run: |
          failed=0
          while read -r branch; do
            fork propose "$branch" --base "$BASE" --api "$GITHUB_API_URL" --format github \
              ${TAG:+--insist} < /dev/null || failed=1
          done < "$RUNNER_TEMP/branches"
          exit "$failed"
