site_name: wordfactor
site_description: Turn news into a stock factor
strict: true
# Plain file names, so that the built site also opens from disk.
use_directory_urls: false
exclude_docs: "*.py*"

theme:
  font: false # The site asks for nothing from outside.
  palette:
    primary: blue grey
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections

extra_css: [site.css]

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's anchors, Chinese ones included, so that links work in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search:
      # Chinese has no spaces, so each of its characters is a word to the index.
      separator: '[\s\-_,:!=\[\]()"`/，。：；、（）]+|\.(?!\d)|(?=[一-鿿])|(?<=[一-鿿])'
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options:
              returns_multiple_items: false
              # A Backtrader strategy takes its parameters through `params`, not a signature.
              warn_missing_types: false
              warn_unknown_params: false
            docstring_section_style: list
            extensions: [docs/reference/docstrings.py]
            # Leave out what only Backtrader and the package itself call.
            filters:
              - "!^_"
              - "!^(next|once|prenext|start|follower|days_of_bar|rows_behind)$"
              - "!^(final|mention_rows|news_day)$"
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Start:
      - tutorial.md
      - no-account.md
  - 中文:
      - zh/tutorial.md
      - zh/no-account.md
  - Guides:
      - config.md
      - data.md
      - downloads.md
      - factor.md
      - matching.md
      - events.md
      - sentiment.md
      - select.md
      - own-scores.md
      - transforms.md
      - tearsheet.md
      - studies.md
      - portfolios.md
      - backtrader.md
      - morning.md
      - themes.md
      - topics.md
      - scale.md
      - recipes.md
  - Reference:
      - reference/functions.md
      - reference/commands.md
      - reference/files.md
      - reference/prices.md
      - reference/downloads.md
      - reference/factor.md
      - reference/feed.md
      - reference/matching.md
      - reference/sentiment.md
      - reference/select.md
      - reference/transforms.md
      - reference/tearsheet.md
      - reference/strategies.md
      - reference/market.md
      - reference/backtrader.md
      - reference/morning.md
      - reference/themes.md
      - reference/topics.md
      - reference/models.md
  - figures.md
  - architecture.md
