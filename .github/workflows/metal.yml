# The Metal backend on a Mac's GPU, and the shader pack through Apple's compiler.
name: Metal

on:
  workflow_dispatch:
  schedule:
    - cron: "43 3 * * 0"
  pull_request:
    paths: ["numr/metal/**", "numr/gpu/**", "numr/scalar/**", "tests/backend_parity/**", "tests/support/gpu/**"]

permissions:
  contents: read

jobs:
  device:
    runs-on: macos-latest
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.11"
      # This fails if there is no GPU, where the tests would fall back on the stand-in.
      - run: uv run --extra metal python -m numr selftest metal
      - run: uv run --group test pytest -n auto --full-matrix -k metal tests/backend_parity

  # The runner's GPU has no simdgroup matrices, so only the stand-in reaches every form of every kernel.
  stand-in:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.11"
      - run: uv run --group test pytest -n auto --full-matrix -k metal tests/backend_parity
        env:
          NUMR_TEST_SHADERS: shaders
      - run: tar czf shaders.tar.gz shaders
      - uses: actions/upload-artifact@v4
        with:
          name: shaders
          path: shaders.tar.gz

  compiler:
    needs: stand-in
    runs-on: macos-latest
    timeout-minutes: 180
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: shaders
      - run: tar xzf shaders.tar.gz
      - run: xcrun -sdk macosx metal --version || xcodebuild -downloadComponent MetalToolchain
      - run: >-
          find shaders -name '*.metal' -print0 |
          xargs -0 -P 3 -I {} xcrun -sdk macosx metal -std=metal3.0 -fno-fast-math {} -o {}lib
