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
        id: history
        run: |
          if git fetch origin history:history; then
            git worktree add "$RUNNER_TEMP/history" history
          else
            git worktree add --orphan -b history "$RUNNER_TEMP/history"
          fi
          rm -f "$RUNNER_TEMP/history/summary.md"
      - run: .ci/nightly "$RUNNER_TEMP/history"
        # Below the job's limit, which would cancel the next step too.
        timeout-minutes: 85
      - name: Keep the history, of a failed night too
        if: ${{ !cancelled() && steps.history.outcome == 'success' }}
        working-directory: ${{ runner.temp }}/history
        run: |
          [ -f summary.md ] || echo "## The run of $(date -u +%F) failed: it did not start" > summary.md
          cat summary.md >> "$GITHUB_STEP_SUMMARY"
          # Not the hidden files that a killed run leaves.
          git add -- *
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --allow-empty -m "Add the results of $(date -u +%F)"
          git push origin history
