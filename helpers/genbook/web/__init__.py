"""Sphinx extensions, templates and scripts that add navigation to the plain pages."""
