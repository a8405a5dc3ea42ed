name: Nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: write
concurrency: nightly
jobs:
  matrix:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.11
      - name: Check out the history's branch
        run: |
          if git fetch origin history:history; then
            git worktree add "$RUNNER_TEMP/history" history
          else
            git worktree add --orphan -b history "$RUNNER_TEMP/history"
          fi
      - run: .ci/nightly "$RUNNER_TEMP/history"
      - name: Keep the history, of a failed night too
        if: ${{ !cancelled() }}
        working-directory: ${{ runner.temp }}/history
        run: |
          cat summary.md >> "$GITHUB_STEP_SUMMARY"
          git add history-*.jsonl index.html summary.md
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m "Add the results of $(date -u +%F)"
          git push origin history
