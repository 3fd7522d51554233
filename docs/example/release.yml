# For GitHub Actions, as .github/workflows/release.yml.
#
# Secrets:    TARGETS_KEY and ONLINE_KEY hold those two .pem files. SERVER_KEY is an ssh key.
# Variables:  MOORAGE_SOURCE is a URL of Moorage's wheel. SERVER is like deploy@host:/srv/notes,
#             and SERVER_HOST_KEY is its line in known_hosts. URL and FINGERPRINT are as users have them.
name: Release
on:
  push:
    tags: ["v*"]
  schedule:
    - cron: "17 4 * * *"
concurrency: release # one publisher at a time
permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-latest
    env:
      MOORAGE_SOURCE: ${{ vars.MOORAGE_SOURCE }}
      SERVER: ${{ vars.SERVER }}
      URL: ${{ vars.URL }}
      FINGERPRINT: ${{ vars.FINGERPRINT }}
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: |
          pipx install uv "$MOORAGE_SOURCE"
          uv build --wheel
      - name: Fetch the repository
        env:
          SERVER_KEY: ${{ secrets.SERVER_KEY }}
          SERVER_HOST_KEY: ${{ vars.SERVER_HOST_KEY }}
        run: |
          umask 077 && mkdir -p ~/.ssh
          printf '%s\n' "$SERVER_KEY" >~/.ssh/id_ed25519
          printf '%s\n' "$SERVER_HOST_KEY" >>~/.ssh/known_hosts
          rsync -a "$SERVER/" repository/
          test "$(sha256sum <repository/metadata/1.root.json)" = "$FINGERPRINT  -"
      - name: Publish
        if: github.event_name == 'push'
        env:
          MOORAGE_RELEASE_KEY_TARGETS: ${{ secrets.TARGETS_KEY }}
          MOORAGE_RELEASE_KEY_ONLINE: ${{ secrets.ONLINE_KEY }}
        run: moorage release publish repository dist/*.whl --lock uv.lock
      - name: Refresh
        env:
          MOORAGE_RELEASE_KEY_ONLINE: ${{ secrets.ONLINE_KEY }}
        run: moorage release refresh repository
      - name: Upload, with the two files that change last
        run: |
          rsync -a --exclude timestamp.json --exclude install.py repository/ "$SERVER/"
          rsync -a repository/ "$SERVER/"
      - name: Check what users get
        run: moorage release status "$URL" --fingerprint "$FINGERPRINT"
