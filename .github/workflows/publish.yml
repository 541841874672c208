# The site goes to a branch, since Colab can open only notebooks that lie in a repository.
name: Publish
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: write
concurrency: publish
jobs:
  site:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      GENBOOK_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0  # the notebooks install the last commit that changed the package
      - uses: ./.github/actions/prepare
      - run: sudo apt-get update && sudo apt-get install -y fonts-noto-cjk
      - run: make pdf
      - name: Replace the branch gh-pages
        run: |
          touch _build/html/.nojekyll
          export GIT_INDEX_FILE="$RUNNER_TEMP/site-index"
          git --work-tree=_build/html add --all --force
          commit=$(git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit-tree "$(git write-tree)" -m "Publish $GITHUB_SHA")
          git push --force origin "$commit:refs/heads/gh-pages"
