executable('audit', 'audit.c', dependencies: ctf)
