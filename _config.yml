title: Generative Models
author: the authors of Generative Models
copyright: "2027"

# `genbook build` executes stale notebooks itself, and stops at a cell that fails.
execute:
  execute_notebooks: "off"

# Scratch notebooks and Jupytext drafts may lie beside the chapters.
only_build_toc_files: true
exclude_patterns: [_build, "**.ipynb_checkpoints", "notebooks/*.md", "notebooks/**/*.md"]

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

sphinx:
  recursive_update: true
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
    - helpers.genbook.sphinx_extension
    - helpers.genbook.publishing
    - helpers.genbook.run_times
  config:
    # Nothing else in the folder, such as .venv, is read.
    include_patterns: ["book/**", "docs/**", "notebooks/**"]
    autodoc_typehints: none
    autodoc_inherit_docstrings: false
    # scikit-learn generates these methods.
    autodoc_default_options:
      exclude-members: >-
        set_fit_request, set_partial_fit_request, set_predict_request,
        set_predict_proba_request, set_score_request, set_transform_request
    napoleon_use_ivar: true
    napoleon_use_rtype: false
    # Docstrings describe types in words, as in "array of shape (N, d)".
    nitpick_ignore_regex: [["py:(class|obj)", ".*"]]
    myst_heading_anchors: 3
    default_role: literal
    toc_object_entries: false
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_last_updated_fmt: null
    html_context: {default_mode: auto}
    html_theme_options: {navbar_persistent: []}
    language: en
