"""What `import hitmiss` offers."""
