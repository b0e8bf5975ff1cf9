site_name: frontierfit
theme:
  name: material
  font: false
exclude_docs: "*.py"
nav:
  - index.md
  - models.md
  - from-r-and-stata.md
  - Three studies:
      - study-panel.md
      - study-costs.md
      - wrong-skewness.md
  - Models:
      - determinants-and-panels.md
      - firm-effects.md
      - classes.md
      - selection.md
      - systems.md
      - families.md
      - copulas.md
  - Input:
      - formulas.md
      - data.md
      - constraints.md
      - cli.md
  - Results:
      - choosing.md
      - posterior.md
      - technology.md
      - inference.md
      - reporting.md
  - plugins.md
  - Method and speed:
      - numerics.md
      - benchmarks.md
      - architecture.md
  - api.md
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
extra_javascript:
  - https://cdnjs.cloudflare.com/ajax/libs/mathjax/3.2.2/es5/tex-mml-chtml.min.js
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/signatures.py]
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            inherited_members: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
