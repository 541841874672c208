# No pull request starts this, so a fork's code never reaches the runner.
name: GPU
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  notebooks:
    if: vars.GPU_RUNNER != ''
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 90
    env:
      GENBOOK_DEVICE: cuda
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/prepare
      - run: make .venv/installed
      - name: Fail if CUDA is absent
        run: .venv/bin/python -c "import torch; print(torch.cuda.get_device_name())"
      - run: >-
          .venv/bin/python -m pytest --nbval-lax --nbval-current-env
          -p helpers.genbook.offline notebooks/*.ipynb notebooks/case-studies/*.ipynb
