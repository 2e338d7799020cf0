# For each upstream, keeps one pull request open that syncs the fork to its latest release.
# Where a sync is refused, or changes workflows, it keeps an issue open instead.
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
      branch:
        description: The branch to sync, if not the one that this runs on.
      approve:
        description: To push a sync that changes workflows, the approval that its issue gives.

permissions:
  contents: read

concurrency:
  group: fork-sync

jobs:
  # `regenerate` commands run upstream's code here, so this job has no token that may write.
  sync:
    name: Sync
    strategy:
      fail-fast: false
      matrix:
        # To serve more branches each day, set that variable to a list: ["main", "release-1"]
        base: ${{ fromJSON(github.event_name == 'schedule' && vars.FORK_SYNC_BRANCHES || format('["{0}"]', inputs.branch || github.ref_name)) }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      BASE: ${{ matrix.base }}
      DEFAULT_BRANCH: ${{ github.event.repository.default_branch || github.ref_name }}
      TAG: ${{ inputs.tag }}
      ONLY: ${{ inputs.upstream }}
      DROP: ${{ inputs.drop }}
      WAIVE: ${{ inputs.waive }}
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
          # A stack is replayed from its history, which the next step has no token to fetch.
          if grep -qs '^history:.*rebase' fork/config.yaml; then fetch --unshallow "$(git rev-parse HEAD)"; fi

      - name: Sync
        env:
          # Only for a private upstream: https://USER:TOKEN@HOST
          FORK_UPSTREAM_CREDENTIALS: ${{ secrets.FORK_UPSTREAM_CREDENTIALS }}
        run: |
          count=$(git ls-files fork/config.yaml ':(glob)fork/upstreams/*/config.yaml' | wc -l)
          if [[ $count -gt 1 && -n $TAG && -z $ONLY ]]; then
            echo "::error::There are several upstreams, so name the one that the tag is of."
            exit 1
          fi
          flags=(--drop-watched --hand-over "$RUNNER_TEMP/handover") failed=0 found=0
          while read -r word; do [ -z "$word" ] || flags+=(--drop "$word"); done < <(tr ' ' '\n' <<< "$DROP")
          while read -r word; do [ -z "$word" ] || flags+=(--waive "$word"); done < <(tr ' ' '\n' <<< "$WAIVE")
          for config in fork/config.yaml fork/upstreams/*/config.yaml; do
            name=$(basename "$(dirname "$config")")
            branch=fork-sync-$name
            [ "$config" != fork/config.yaml ] || name=. branch=fork-sync
            [ "$BASE" = "$DEFAULT_BRANCH" ] || branch=$branch--$BASE
            [[ -f $config && ${ONLY:-$name} == "$name" ]] || continue
            status=0 found=1
            fork -u "$name" sync --branch "$branch" "${flags[@]}" -- "${TAG:-latest}" || status=$?
            # 1 is a refusal, which `fork propose` puts into an issue.
            [ "$status" -le 1 ] || failed=1
          done
          [ "$found" = 1 ] || { echo "::error::This branch has no such upstream."; exit 1; }
          exit "$failed"

      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        if: ${{ !cancelled() }}
        with:
          name: fork-sync-${{ strategy.job-index }}
          path: ${{ runner.temp }}/handover
          retention-days: 1

  # On a fresh machine. It runs nothing of upstream's, and checks what it is handed.
  propose:
    name: Propose
    needs: sync
    if: ${{ !cancelled() }}
    # Keep the secret FORK_SYNC_TOKEN there, and let only the default branch use it.
    environment: fork-sync
    permissions: # for the default token, which serves where that secret is not set
      contents: write
      issues: write
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        base: ${{ fromJSON(github.event_name == 'schedule' && vars.FORK_SYNC_BRANCHES || format('["{0}"]', inputs.branch || github.ref_name)) }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      BASE: ${{ matrix.base }}
      DEFAULT_BRANCH: ${{ github.event.repository.default_branch || github.ref_name }}
      TAG: ${{ inputs.tag }}
      ONLY: ${{ inputs.upstream }}
      APPROVE: ${{ inputs.approve }}
      # To propose from a second repository, which needs no approvals, set that to its OWNER/NAME.
      HEAD_REPOSITORY: ${{ vars.FORK_SYNC_HEAD_REPOSITORY }}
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

      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: fork-sync-${{ strategy.job-index }}
          path: ${{ runner.temp }}/handover

      - name: Propose
        env:
          FORK_SYNC_TOKEN: ${{ secrets.FORK_SYNC_TOKEN || github.token }}
          FORK_UPSTREAM_CREDENTIALS: ${{ secrets.FORK_UPSTREAM_CREDENTIALS }}
        run: |
          flags=(--base "$BASE" --api "$GITHUB_API_URL" --handed-over "$RUNNER_TEMP/handover") failed=0
          [ -z "$TAG" ] || flags+=(--insist)
          [ -z "$APPROVE" ] || flags+=(--approve "$APPROVE")
          if [ -n "$HEAD_REPOSITORY" ]; then
            git remote add head "$GITHUB_SERVER_URL/$HEAD_REPOSITORY"
            flags+=(--head-remote head)
          fi
          for config in fork/config.yaml fork/upstreams/*/config.yaml; do
            name=$(basename "$(dirname "$config")")
            branch=fork-sync-$name
            [ "$config" != fork/config.yaml ] || name=. branch=fork-sync
            [ "$BASE" = "$DEFAULT_BRANCH" ] || branch=$branch--$BASE
            [[ -f $config && ${ONLY:-$name} == "$name" ]] || continue
            fork propose "$branch" "${flags[@]}" --format github || failed=1
          done
          exit "$failed"
