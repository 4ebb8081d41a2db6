share = get_option('datadir')

install_data(
  'completion/sillage.bash',
  rename: 'sillage',
  install_dir: share / 'bash-completion/completions',
)
install_data('completion/sillage.zsh', rename: '_sillage', install_dir: share / 'zsh/site-functions')

custom_target(
  output: 'man1',
  command: [sillage, 'help', '--manual-pages', '@OUTPUT@'],
  install: true,
  install_dir: get_option('mandir'),
)
