name: Installers

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    # The result runs on the system that built it and on newer ones, so this is the oldest.
    container: ubuntu:22.04
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
      LANG: C.UTF-8
      # The Pythons in the runner's own cache need a newer glibc than the container's.
      AGENT_TOOLSDIRECTORY: /opt/tools
    steps:
      - name: Install the tools, and the libraries that Python and Qt link to
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends \
            ca-certificates desktop-file-utils dpkg-dev fonts-dejavu-core libvulkan1 python3 \
            weston xauth xdotool xvfb xz-utils \
            libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libwayland-cursor0 libx11-xcb1 \
            libxcb-{cursor0,icccm4,image0,keysyms1,randr0,render-util0,shape0,shm0,sync1,xfixes0} \
            libxkbcommon-x11-0
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: pip install uv
      - run: python build/make.py
      - name: Smoke test
        run: |
          for installer in dist/*.deb dist/*.tar.xz; do
            xvfb-run -a -s "-screen 0 1280x800x24" python build/make.py --smoke "$installer"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: |
            dist/*.deb
            dist/*.tar.xz
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: linux-screenshots
          path: dist/smoke

  windows:
    runs-on: windows-2022
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Install the tools
        run: |
          pip install uv
          choco install nsis --yes --no-progress
          echo 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"
      - run: python build/make.py
      - name: Smoke test
        run: python build/make.py --smoke dist/*-setup.exe
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: dist/*-setup.exe
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: windows-screenshots
          path: dist/smoke
