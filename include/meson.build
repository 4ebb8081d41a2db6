install_subdir('.', install_dir: get_option('includedir'), exclude_files: 'meson.build', strip_directory: true)
