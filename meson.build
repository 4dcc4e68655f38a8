project(
    'fatia',
    'c',
    license: 'Apache-2.0',
    meson_version: '>= 0.58',
    default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
    '-D_GNU_SOURCE',
    '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
    '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68',
    '-fstack-protector-strong',
    '-Wshadow',
    '-Wmissing-prototypes',
    '-Wno-unused-parameter',           # callbacks have their parameters chosen for them
    '-Wno-missing-field-initializers', # tables leave the rest of a row zero
    language: 'c',
)

glib = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
uv = dependency('libuv')
sqlite = dependency('sqlite3')
yaml = dependency('yaml-0.1')
jansson = dependency('jansson')
smartcols = dependency('smartcols')
curl = dependency('libcurl')
microhttpd = dependency('libmicrohttpd')
sodium = dependency('libsodium')
pam = cc.find_library('pam', has_headers: 'security/pam_appl.h')
zlib = dependency('zlib')
hwloc = dependency('hwloc')
systemd = dependency('libsystemd')
libm = cc.find_library('m')
csv = cc.find_library('csv', has_headers: 'csv.h')

subdir('dashboard')
subdir('src')
if get_option('tests')
    subdir('tests')
endif
