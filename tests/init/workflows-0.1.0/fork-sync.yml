# Keeps one pull request open that syncs the fork to upstream's latest release.
name: Fork sync

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: fork-sync

jobs:
  sync:
    name: Sync to the latest release
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      BRANCH: fork-sync
      GIT_AUTHOR_NAME: fork sync
      GIT_AUTHOR_EMAIL: fork-sync@users.noreply.github.com
      GIT_COMMITTER_NAME: fork sync
      GIT_COMMITTER_EMAIL: fork-sync@users.noreply.github.com
    steps:
      - name: Look for the token
        env:
          GH_TOKEN: ${{ secrets.FORK_SYNC_TOKEN }}
        run: |
          if [ -z "$GH_TOKEN" ]; then
            echo "::error::The secret FORK_SYNC_TOKEN is missing. The default token can neither push workflow files nor start checks. Add a token that may write contents, pull requests and workflows."
            exit 1
          fi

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

      # Without the token, since `regenerate` commands run here.
      - name: Sync
        run: fork sync latest --branch "$BRANCH"

      - name: Push, and open or update the pull request
        env:
          GH_TOKEN: ${{ secrets.FORK_SYNC_TOKEN }}
        run: |
          new=$(git rev-parse --quiet --verify "refs/heads/$BRANCH") || { echo "Nothing to sync."; exit 0; }
          remote() { git -c 'credential.helper=!gh auth git-credential' "$@"; }
          show() { git show --no-patch --format="$2" "$1"; }

          number=$(gh pr list --repo "$GITHUB_REPOSITORY" --head "$BRANCH" --state open \
            --json number,isCrossRepository --jq 'map(select(.isCrossRepository | not))[0].number // empty')
          listed=$(remote ls-remote origin "refs/heads/$BRANCH")
          old=$(awk -v name="refs/heads/$BRANCH" '$2 == name { print $1 }' <<< "$listed")
          [ -z "$old" ] || remote fetch --quiet --no-tags origin "refs/heads/$BRANCH"

          if [ -n "$old" ] && [ "$(show "$old" %T)" = "$(show "$new" %T)" ]; then
            [ -z "$number" ] || { echo "Pull request $number is up to date."; exit 0; }
          elif [ -n "$old" ] && [ "$(show "$old" %T)" != "$(show "$old" '%(trailers:key=Fork-Tree,valueonly)')" ]; then
            [ -z "$number" ] || { echo "::notice::$BRANCH has work by people, so it was left alone."; exit 0; }
            echo "::error::$BRANCH has work by people, and no open pull request. Delete the branch."
            exit 1
          else
            remote push --quiet --force-with-lease="refs/heads/$BRANCH:$old" origin "$new:refs/heads/$BRANCH"
          fi

          fork review HEAD "$new" --format markdown > "$RUNNER_TEMP/review.md"
          request=(--repo "$GITHUB_REPOSITORY" --title "$(show "$new" %s)" --body-file "$RUNNER_TEMP/review.md")
          if [ -n "$number" ]; then
            gh pr edit "$number" "${request[@]}"
          else
            gh pr create --base "$GITHUB_REF_NAME" --head "$BRANCH" "${request[@]}"
          fi
