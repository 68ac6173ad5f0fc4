# Every op case in every dtype on the CUDA kernels, run by the host executor, and each kernel compiled for sm_80 and sm_90.
name: CUDA parity

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * 0"
  pull_request:
    paths: ["numr/cuda/**", "numr/gpu/**", "numr/scalar/**", "tests/backend_parity/**", "tests/support/gpu/**"]

permissions:
  contents: read

jobs:
  full:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.11"
      - run: uv run --group test pytest -n auto -m full -k "not metal"
