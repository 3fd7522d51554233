# For GitHub Actions, as .github/workflows/release.yml. The repository is the release `updates` of
# this project. Make it once, on your own machine:  moorage release init "$URL"
#
# Secrets:    TARGETS_KEY and ONLINE_KEY hold those two .pem files.
# Variables:  MOORAGE_SOURCE is a URL of Moorage's wheel. FINGERPRINT is what `init` printed.
name: Release
on:
  push:
    tags: ["v*"]
  schedule:
    - cron: "17 4 * * *"
concurrency: release # one publisher at a time
permissions:
  contents: write
  actions: write # for the last step

jobs:
  release:
    runs-on: ubuntu-latest
    env:
      URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/updates
      MOORAGE_SOURCE: ${{ vars.MOORAGE_SOURCE }}
      FINGERPRINT: ${{ vars.FINGERPRINT }}
    steps:
      - name: Install the tools
        run: pipx install uv "$MOORAGE_SOURCE"
      - uses: actions/checkout@v4
        if: github.event_name == 'push'
        with:
          persist-credentials: false
      - name: Build
        if: github.event_name == 'push'
        run: uv build --wheel
      - name: Publish, and remove old releases
        if: github.event_name == 'push'
        env:
          GH_TOKEN: ${{ github.token }}
          MOORAGE_RELEASE_KEY_TARGETS: ${{ secrets.TARGETS_KEY }}
          MOORAGE_RELEASE_KEY_ONLINE: ${{ secrets.ONLINE_KEY }}
        run: |
          moorage release publish "$URL" dist/*.whl --lock uv.lock --python 3.12 \
            --platform linux-x86_64 --platform linux-aarch64 --platform macos-arm64
          moorage release prune "$URL"
      - name: Refresh
        env:
          GH_TOKEN: ${{ github.token }}
          MOORAGE_RELEASE_KEY_ONLINE: ${{ secrets.ONLINE_KEY }}
        run: moorage release refresh "$URL"
      - name: Check what users get
        run: moorage release status "$URL" --fingerprint "$FINGERPRINT"
      - name: Keep the schedule on, which GitHub turns off after 60 days with no activity
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh workflow enable release.yml --repo "$GITHUB_REPOSITORY"
