executable('audit', 'audit.c', dependencies: reader)
