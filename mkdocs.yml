site_name: hitmiss
site_description: Evaluate classifiers and object detectors
strict: true
hooks: [scripts/manual_hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, src]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # so that no page loads anything from another host
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
    - toc.follow
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }
extra_css: [manual.css]
extra_javascript: [manual.js]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # GitHub's anchors

plugins:
  - search:
      separator: '[\s\-_,:=/\[\]()"`]+|\.(?!\d)' # finds target_recall and --target-recall alike
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            filters: ["!^_"]
            heading_level: 2
            members_order: source
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - Evaluate a classifier: tutorial-classifier.md
      - Evaluate a detector: tutorial-detector.md
  - Guides:
      - Decide:
          - Choose a threshold: precision-or-recall.md
          - Compare, gate and scale: pipeline.md
          - Measure with few labels: production.md
      - Find out why:
          - Explain the errors: explain.md
          - Run and probe the model: model.md
          - Find weak slices: slices.md
          - Check for leakage: leakage.md
          - Browse the errors: report.md
      - Improve the data:
          - Fix label errors: labels.md
          - Pick what to label: picking.md
      - Other tasks and libraries:
          - Masks, keypoints, rotated boxes: shapes.md
          - Semantic segmentation: segmentation.md
          - Spans of text: spans.md
          - Use with other libraries: integrations.md
  - Reference:
      - Interface:
          - Commands and options: options.md
          - Python API: api.md
          - Conventions and JSON: interface.md
      - Files:
          - Tables and matrices: formats.md
          - Annotation formats: annotations.md
          - Files that it writes: output-files.md
      - Methods:
          - Metrics: metrics.md
          - Statistics: statistics.md
          - Thresholds: thresholds.md
          - Error analysis: error-analysis.md
      - Measurements:
          - Validation: validation.md
          - Benchmarks: benchmarks.md
  - Project:
      - Changelog: CHANGELOG.md
      - Contributing: CONTRIBUTING.md
      - Architecture: architecture.md
