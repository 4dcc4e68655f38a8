cmocka = dependency('cmocka')
world = files('unit/world.c')

foreach name : ['base', 'fairshare', 'properties', 'reservations', 'scenarios', 'translations', 'yearly_shares']
    executable(
        'test_' + name,
        'unit/test_' + name + '.c',
        name in ['base', 'translations'] ? [] : world,
        c_args: '-DRECORDINGS="' + meson.current_source_dir() / 'slurm-recordings' + '"',
        dependencies: [rooms['insight'], cmocka],
    )
endforeach
