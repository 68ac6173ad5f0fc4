site_name: numr
site_description: A scientific array library that reads like NumPy and runs on its own compiled kernels
strict: true
use_directory_urls: false
hooks: [scripts/website/hooks.py]

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.top, content.code.copy, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: null
            extensions: [scripts/website/docstrings.py]
            filters: ["!^_"]
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
            separate_signature: true
            merge_init_into_class: true

# The hooks add the home page, which is the README, and the examples and the reference.
nav:
  - Home: index.md
  - Getting started:
      - A tour: tour.md
      - Coming from NumPy and SciPy: from_numpy.md
      - The dtype contract: dtypes.md
      - Configuration: configuration.md
      - Limits: limits.md
      - Performance: performance.md
  - Arrays:
      - arrays.md
      - products.md
      - files.md
      - read_table.md
      - interop.md
  - Linear algebra:
      - linalg.md
      - eigenvalues.md
      - matrix_functions.md
      - tensor.md
  - Sparse:
      - sparse.md
      - sparse_solvers.md
      - iterative.md
      - preconditioners.md
      - multigrid.md
      - sparse_eigenvalues.md
  - Signals and statistics:
      - fft.md
      - signal.md
      - random.md
      - statistics.md
      - distances.md
      - polynomials.md
      - special.md
      - special_accuracy.md
  - Derivatives and networks:
      - autograd.md
      - graphs.md
      - nn.md
      - nn_functions.md
  - GPUs, Numba and clusters:
      - gpu.md
      - metal.md
      - support.md
      - njit.md
      - distributed.md
      - distributed_algorithms.md
  - Internals:
      - architecture.md
      - tracing.md
      - gpu_architecture.md
      - metal_architecture.md
