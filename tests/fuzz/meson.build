# The targets call parts of two programs too. From an archive, the linker takes only those parts.
parts = []
foreach name : ['fatiad', 'fatia-slurm']
    parts += static_library(name + '-parts', objects: programs[name].extract_all_objects(recursive: false))
endforeach
needs = [sodium]
foreach name : ['alerts', 'analysis', 'client', 'engine', 'hardware', 'monitor', 'reports']
    needs += modules[name]
endforeach

targets = ['admission', 'daemon', 'directives', 'formats', 'logs', 'monitor', 'policy', 'records', 'sets', 'slurm', 'spellings']
sources = ['fuzz.c']
foreach name : targets
    sources += name + '.c'
endforeach
fuzz_targets = declare_dependency(
    link_with: [static_library('targets', sources, dependencies: needs), parts],
    link_args: '-Wl,--wrap=monitor_stop',
    dependencies: needs,
)

foreach name : is_fuzzing ? targets : []
    executable(
        name,
        'entry.c',
        link_args: ['-fsanitize=fuzzer', '-Wl,--undefined=fuzz_@0@,--defsym=chosen_target=fuzz_@0@'.format(name)],
        dependencies: fuzz_targets,
    )
endforeach
