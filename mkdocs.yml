site_name: fastduel
strict: true
use_directory_urls: false  # so that site/index.html opens from disk
hooks: [manual/hooks.py]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: readthedocs
  highlightjs: false  # it would come from the network
  navigation_depth: 3
extra_css: [manual.css]
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - index.md
  - Tutorial: tutorial.md
  - Simulating:
      - problems.md
      - contexts.md
      - policies.md
      - plugins.md
      - voters.md
      - sweeps.md
      - stopping.md
      - forgetting.md
  - Writing up:
      - results.md
      - comparing.md
      - figures.md
  - Real votes:
      - fitting.md
      - planning.md
      - fitting-model.md
      - agent.md
      - vote-files.md
      - matrix-files.md
  - Background:
      - model.md
      - rules.md
      - bs-ts.md
      - The paper: paper.md
  - Measurements:
      - performance.md
      - bs-ts-measured.md
      - Kinds of bias: kinds-of-bias.md
      - contexts-measured.md
      - paper-measured.md
      - fitting-measured.md
  - Reference:
      - Overview: reference/index.md
      - settings.md
      - options.md
      - reference/running.md
      - reference/results.md
      - reference/problems.md
      - reference/plugin.md
      - reference/votes.md
      - reference/agent.md
      - reference/theory.md
      - reference/paper.md
  - The project:
      - changelog.md
      - code.md
