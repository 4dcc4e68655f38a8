# make         builds build/bin and build/slurm-commands
# make demo    three groups compete on a pretend machine
# make dashboard  the dashboard of a simulated lab
# make test    every test, optimised and under ASan and UBSan
# make lint    the linters
# make test-clients  submitit, Dask, Snakemake, Lightning and torchrun, for real
# make test-slurm    governing a real Slurm, started for each test
# make test-vm       the kernel's own confinement, under systemd in QEMU
# make test-crashes  kills Fatia's processes 1,000 times, under load
# make test-limits   the limits that take minutes to reach
# make fuzz          each parser, under libFuzzer
# make bench         Fatia against a tuned Slurm

.PHONY: all checked demo dashboard test test-clients test-slurm test-vm test-crashes test-limits fuzz bench lint format clean

# $(call build,FOLDER,MESON OPTIONS) leaves the programs in FOLDER/bin and FOLDER/slurm-commands.
define build
	@test -f $1/obj/build.ninja || meson setup $1/obj --prefix=/ --bindir=bin $2 >/dev/null \
		|| { cat $1/obj/meson-logs/meson-log.txt; exit 1; }
	@ninja -C $1/obj
	@umask 022; meson install -C $1/obj --no-rebuild --only-changed --quiet --destdir "$(CURDIR)/$1"
	@scripts/link-slurm-commands $1
endef

all:
	@scripts/install-packages build
	@test node_modules/uplot -nt package-lock.json || npm ci --silent --omit=dev
	$(call build,build)

checked:
	@scripts/install-packages build test
	@test node_modules/eslint -nt package-lock.json || npm ci --silent
	$(call build,build/checked,-Dtests=true -Dwerror=true -Doptimization=1 -Db_sanitize=address$(comma)undefined)

demo: all
	@scripts/demo

dashboard: all
	@demo/dashboard.py

test: all checked
	@scripts/run-tests "$(WITH_SLURM)"

test-clients: all
	@scripts/install-packages test
	@scripts/test-clients

test-slurm: all checked
	@scripts/install-packages slurm
	@scripts/test-slurm

test-vm: all
	@scripts/test-vm

test-crashes: all
	@scripts/install-packages test
	@scripts/test-crashes

test-limits: all
	@scripts/install-packages test
	@FATIA_TEST_LONG=1 tests/commands/with-users /usr/bin/python3 -m pytest -q tests/commands/test_limits*.py

fuzz:
	@scripts/install-packages build fuzz
	@scripts/fuzz

bench: all
	@scripts/install-packages slurm
	@bench/against-slurm

lint: checked
	@scripts/lint

format:
	clang-format -i $$(git ls-files -co --exclude-standard '*.[ch]')
	npx --no-install prettier --log-level warn --write '**/*.{js,ts,css,html}'

clean:
	rm -rf build node_modules

comma := ,
