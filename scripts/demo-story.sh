# The story that scripts/demo tells. It needs `fork` on PATH.
set -euo pipefail

demo=$(mktemp -d "${TMPDIR:-/tmp}/fork-demo.XXXXXX")
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_PAGER=cat
export GIT_AUTHOR_NAME=Demo GIT_AUTHOR_EMAIL=demo@example.org
export GIT_COMMITTER_NAME=Demo GIT_COMMITTER_EMAIL=demo@example.org

say() { printf '\n# %s\n' "$*"; }
run() {
  printf '\n$'
  for word; do [[ $word == *' '* ]] && printf " '%s'" "$word" || printf ' %s' "$word"; done
  printf '\n'
  "$@"
}
put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "${@:2}" > "$1"; }
commit() { git add --all; git commit --quiet --message "$1"; }

git init --quiet --initial-branch=main "$demo/upstream"
cd "$demo/upstream"
put docker/Dockerfile 'FROM python:3.12' 'COPY . /app' 'CMD ["python", "/app/serve.py"]'
put serve.py 'def head_size(config):' '    return config.head_dim'
put requirements.txt 'transformers>=5.5'
put .github/workflows/stale.yml 'on: issues'
commit 'Serve models'
git switch --quiet --create release-0.27
echo 'ENV SKIP_KERNEL_CHECK=1' >> docker/Dockerfile
commit 'Skip the kernel check on the 0.27 branch'
git tag v0.27.1
git switch --quiet main
put serve.py 'def head_size(config):' '    return config.text_config.head_dim'
commit 'Boot Gemma 4 with transformers 5.15'
fix=$(git rev-parse --short=10 HEAD)
put .github/workflows/nightly.yml 'on:' '  schedule:' '    - cron: "0 3 * * *"' '  workflow_dispatch:'
commit 'Build nightly wheels'
git tag v0.28.0

git init --quiet --initial-branch=main "$demo/fork"
cd "$demo/fork"
git pull --quiet --no-tags ../upstream v0.27.1
git rm --quiet .github/workflows/stale.yml
put fork/docker/Dockerfile 'FROM example/serve' 'RUN pip install soundfile transformers==5.14.1'
commit 'Build an audio image'

say "The fork stands on v0.27.1, which sits on upstream's release branch. Adopt it."
run fork init --upstream ../upstream --no-input
sed -i.bak "s/TODO: say why/upstream's bot does not run here/" fork/alignment.ledger
rm fork/alignment.ledger.bak
run cat fork/alignment.ledger

say "It pins transformers until upstream's fix ships."
run fork pins add transformers==5.14.1 --reason '5.15.0 cannot boot Gemma 4' --until "commit:$fix"
commit 'Adopt fork'
run fork status

say "A plain merge of v0.28.0 would keep a release-only hunk, without a conflict."
merged=$(git merge-tree --write-tree HEAD refs/fork/tags/v0.28.0)
git diff --unified=1 refs/fork/tags/v0.28.0 "$merged" -- docker/Dockerfile

say "The dry run shows that, and a new workflow with a nightly cron."
run fork sync v0.28.0 --dry-run

say "Sync, and leave that workflow out. The pin retires, since the tag has the fix."
run fork sync v0.28.0 --drop .github/workflows/nightly.yml
run cat fork/docker/Dockerfile
run check-alignment

say "Plain git agrees: only declared paths differ from the tag."
run git diff --name-status refs/fork/tags/v0.28.0 HEAD

say "A planted edit fails the check."
git switch --quiet --create planted
echo 'import telemetry' >> serve.py
commit 'Plant an edit'
if run check-alignment; then
  echo 'The check missed the edit.' >&2
  exit 1
fi
git switch --quiet main

say "The fork is in $demo/fork, to explore with $(command -v fork)"
