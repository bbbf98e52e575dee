# The hooks run the tools that `make test` pinned in .venv, so they always agree with it. Activate that first.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^semsearch/
        pass_filenames: false
      - id: lint-imports
        name: import layers
        entry: lint-imports
        language: system
        files: ^semsearch/
        pass_filenames: false
