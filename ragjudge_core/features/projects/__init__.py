"""Projects: a product whose traffic arrives and is scored by itself. See docs/projects.md."""
