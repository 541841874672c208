# From this folder: conda env create -f environment.yml && conda activate generative-models
# Every library comes from pip: conda's NumPy beside pip's PyTorch can load two OpenMP
# runtimes, which aborts Python on macOS and Windows.
name: generative-models
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
