is_fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args') # see scripts/fuzz
subdir('fuzz')
if is_fuzzing
    subdir_done()
endif

cmocka = dependency('cmocka')
world = files('unit/world.c')

foreach name : ['base', 'fairshare', 'properties', 'reservations', 'scenarios', 'shares', 'translations', 'yearly_shares']
    executable(
        'test_' + name,
        'unit/test_' + name + '.c',
        name in ['base', 'translations'] ? [] : world,
        c_args: [
            '-DRECORDINGS="' + meson.current_source_dir() / 'slurm-recordings' + '"',
            '-DSOURCES="' + meson.project_source_root() / 'src' + '"',
        ],
        dependencies: [modules['analysis'], modules['text'], cmocka],
    )
endforeach

executable(
    'test_limits',
    'unit/test_limits.c',
    world,
    link_args: '-Wl,--wrap=policy_limits_of',
    dependencies: [modules['sched'], modules['reservations'], cmocka],
)
executable('test_slurm_terms', 'unit/test_slurm_terms.c', dependencies: [modules['slurmctl'], cmocka])
executable(
    'test_alerts',
    'unit/test_alerts.c',
    c_args: '-DDOCS="' + meson.project_source_root() / 'docs' + '"',
    dependencies: [modules['alerts'], modules['engine'], cmocka],
)
executable('test_store', 'unit/test_store.c', dependencies: [modules['store'], cmocka])
executable('test_task', 'unit/test_task.c', dependencies: [modules['store'], cmocka])
executable('test_stored_values', 'unit/test_stored_values.c', dependencies: [modules['engine'], cmocka])

foreach name : ['fuzz', 'parsers']
    executable(
        'test_' + name,
        'unit/test_' + name + '.c',
        c_args: '-DINPUTS="' + meson.current_source_dir() / 'fuzz/inputs' + '"',
        dependencies: [fuzz_targets, cmocka],
    )
endforeach
