site_name: burstflow
strict: true
use_directory_urls: false  # So that the site opens from a folder.
theme:
  name: readthedocs
  highlightjs: false  # It would come from another site.
extra_css: [manual.css]
validation:
  omitted_files: warn
  anchors: warn
hooks: [scripts/manual_hooks.py]
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight: {noclasses: true}
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            members_order: source
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - Start: [index.md, tutorial.md]
  - Bringing your data: [input.md, genes.md, knowledge.md, designs.md, cardamom.md]
  - Results: [results.md, predictions.md, validation.md, limits.md, figures.md, report.md, hand-offs.md]
  - Reference: [commands.md, python.md, long-runs.md, method.md, model-file.md]
  - Evidence: [paper.md, benchmarks.md, speed.md]
  - Developing: [architecture.md]
