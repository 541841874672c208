# Each target sets up .venv, then calls one `genbook` command.
PYTHON ?= python3
INSTALLED := .venv/installed
CLASSICAL_INSTALLED := .venv/classical-installed

define CREATE_VENV
@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: try make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
$(PYTHON) -m venv .venv
endef

.PHONY: book pdf serve lab classical test check colab bench refresh export

book: $(INSTALLED)
	.venv/bin/genbook build

pdf: $(INSTALLED)
	.venv/bin/genbook build --pdf

serve lab test check colab bench refresh export: $(INSTALLED)
	.venv/bin/genbook $@

# JupyterLab with only what chapters 1 to 6 need. Any other target installs the rest.
classical: $(CLASSICAL_INSTALLED)
	.venv/bin/genbook lab

$(CLASSICAL_INSTALLED): pyproject.toml constraints.txt
	$(CREATE_VENV)
	.venv/bin/python -m helpers.install classical
	touch $@

$(INSTALLED): pyproject.toml constraints.txt
	$(CREATE_VENV)
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
