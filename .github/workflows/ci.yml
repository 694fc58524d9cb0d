name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.job }} on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle runs only where glibc is at least as new as where it was built.
        system: [ubuntu-22.04, windows-latest, macos-latest]
        job: [test, bundle]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install Qt's libraries, and make room for PyTorch's
        if: runner.os == 'Linux'
        run: |
          sudo rm -rf /usr/share/dotnet /usr/local/lib/android
          sudo python3 packaging/run.py libraries
      - name: Install Inno Setup
        if: runner.os == 'Windows' && matrix.job == 'bundle'
        run: choco install innosetup --no-progress --yes
      - run: python packaging/run.py ${{ matrix.job }}
      - name: Pack the folder, which an artifact would strip of links and modes
        if: runner.os == 'Linux' && matrix.job == 'bundle'
        run: tar --create --zstd --file dist/mil-viewer-linux.tar.zst --directory dist mil-viewer
      - uses: actions/upload-artifact@v4
        if: matrix.job == 'bundle'
        with:
          name: mil-viewer-${{ runner.os }}
          path: |
            dist/*.tar.zst
            dist/*-setup.exe
            dist/*.dmg
          compression-level: 0
          if-no-files-found: error
