"""Tables and selections on disk. Import from the modules: this package loads nothing itself."""
