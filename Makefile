# make         builds build/bin and build/slurm-commands
# make install    under PREFIX (/usr/local) and DESTDIR; make uninstall
# make install-slurm-commands  puts sbatch and the rest in PREFIX/bin too
# make deb     Debian packages, in build/deb
# make demo    three groups compete on a pretend machine
# make dashboard  the dashboard of a simulated lab
# make test    every test, optimised and under ASan and UBSan
# make lint    the linters
# make test-clients  submitit, Dask, Snakemake, Lightning and torchrun, for real
# make test-slurm    governing a real Slurm, started for each test
# make test-clone    a fresh clone, built and installed, runs a job
# make test-vm       the packages in QEMU: confinement, an upgrade, a reboot
# make test-gpu      on a real GPU, as root; PYTHON names one with pytest and PyTorch
# make test-crashes  kills Fatia's processes 1,000 times, under load
# make test-limits   the limits that take minutes to reach
# make fuzz          each parser, under libFuzzer
# make bench         Fatia against a tuned Slurm, and with a deep queue
#
# With DEBIAN=SUITE, any of these runs in that release of Debian, as root. For test-slurm, bookworm
# has Slurm 22.05, trixie has 24.11 and forky has 26.05.

ifdef DEBIAN
.PHONY: $(or $(MAKECMDGOALS),all)
$(or $(MAKECMDGOALS),all):
	@test node_modules/eslint -nt package-lock.json || npm ci --silent
	@scripts/in-debian $(DEBIAN) make $@
else

.PHONY: all checked libraries install install-slurm-commands uninstall deb demo dashboard test \
	test-clients test-slurm test-clone test-vm test-gpu test-crashes test-limits fuzz bench lint \
	format clean

# $(call build,FOLDER,MESON OPTIONS) leaves the programs in FOLDER/bin and FOLDER/slurm-commands.
define build
	@test -f $1/obj/build.ninja || meson setup $1/obj --prefix=/ --bindir=bin $2 >/dev/null \
		|| { cat $1/obj/meson-logs/meson-log.txt; exit 1; }
	@ninja -C $1/obj
	@umask 022; meson install -C $1/obj --no-rebuild --only-changed --quiet --destdir "$(CURDIR)/$1"
	@scripts/link-slurm-commands $1
endef

all: libraries
	$(call build,build)

libraries:
	@scripts/install-packages build
	@test node_modules/uplot -nt package-lock.json || npm ci --silent --omit=dev

checked:
	@scripts/install-packages build test
	@test node_modules/eslint -nt package-lock.json || npm ci --silent
	$(call build,build/checked,-Dtests=true -Dwerror=true -Doptimization=1 -Db_sanitize=address$(comma)undefined)

# Only the checkout's owner builds, so that "sudo make install" leaves nothing of root's in it.
install: $(shell test -O . && echo all)
	@scripts/install fatia

install-slurm-commands: $(filter install,$(MAKECMDGOALS))
	@scripts/install slurm-commands

uninstall:
	@scripts/install --remove

deb: libraries
	@scripts/install-packages deb
	@scripts/make-deb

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

test-clone:
	@scripts/test-clone

test-vm: all deb
	@scripts/test-vm

test-gpu: all
	@scripts/install-packages test
	@tests/commands/with-users $(or $(PYTHON),/usr/bin/python3) -m pytest -q -rPfEs --tb=short tests/gpu

test-crashes: all
	@scripts/install-packages test
	@scripts/test-crashes

test-limits: all
	@scripts/install-packages test
	@FATIA_TEST_LONG=1 tests/commands/with-users /usr/bin/python3 -m pytest -q tests/commands/test_limits*.py \
		tests/commands/test_renames.py

fuzz:
	@scripts/install-packages build fuzz
	@scripts/fuzz

bench: all
	@scripts/install-packages slurm
	@bench/against-slurm
	@bench/growth.py

lint: checked
	@scripts/lint

format:
	clang-format -i $$(git ls-files -co --exclude-standard '*.[ch]')
	npx --no-install prettier --log-level warn --write '**/*.{js,ts,css,html}'

clean:
	rm -rf build node_modules

comma := ,
endif
