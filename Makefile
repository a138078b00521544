# Each target sets up what it needs: Python packages in .venv, everything else in build/.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
BEAM := $(shell sed -n 's/^apache-beam==//p' requirements.txt)
SOURCES := pyproject.toml setup.py $(shell find odd_core transforms pipelines -type f -not -path '*/__pycache__/*')

# Runners open unauthenticated ports, and Google's libraries look for a metadata server: give them only loopback.
ISOLATED := unshare --map-root-user --net sh -c 'PATH=$$PATH:/usr/sbin; ip link set lo up && exec "$$@"' --

.PHONY: demo test test-wheel test-cluster lint tools pins
.DELETE_ON_ERROR:

demo: .venv/installed
	$(BIN)/odd demo

# The test processes fill the cores, and BLAS threads that wait for one would spin.
test: .venv/dev-installed tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist loadfile --ignore tests/cluster

test-wheel: build/wheel/installed tools
	$(ISOLATED) $(BIN)/pytest tests/cluster -m "not cluster"

test-cluster: build/wheel/installed build/dataflow/installed build/prism tools
	$(ISOLATED) $(BIN)/pytest tests/cluster -m cluster

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

.venv/installed: pyproject.toml requirements.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(PIP) install --quiet --constraint requirements.txt --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(PIP) install --quiet --requirement requirements.txt
	touch $@

# Tests that need one of these programs are skipped, with the reason, where it cannot be installed.
APT_PACKAGES := $(strip \
	$(if $(shell command -v exiftool),,libimage-exiftool-perl) \
	$(if $(shell command -v chromium),,chromium fonts-dejavu-core) \
	$(if $(shell command -v jq),,jq) \
	$(if $(shell PATH=$$PATH:/usr/sbin command -v ip),,iproute2))
tools:
ifneq ($(APT_PACKAGES),)
ifeq ($(shell test "$$(id -u)" = 0 && command -v apt-get),)
	@echo "For all tests to run, install: $(APT_PACKAGES)"
else
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(APT_PACKAGES) > /dev/null
endif
endif

# Built by way of a source archive, so that a file which the packaging misses is missing here too.
build/dist/built: $(SOURCES) | .venv/dev-installed
	rm -rf build/dist
	$(BIN)/python -m build --quiet --outdir build/dist
	touch $@

# odd from the wheel. It borrows the other packages from .venv, but not the link to this checkout.
build/wheel/installed: build/dist/built
	rm -rf build/wheel
	$(BIN)/python -m venv --without-pip build/wheel
	$(PIP) --python build/wheel install --quiet --no-deps build/dist/*.whl
	echo $(CURDIR)/.venv/lib/*/site-packages > $$(echo build/wheel/lib/*/site-packages)/borrowed.pth
	touch $@

# Beam's Google Cloud packages slow every start, so they get an environment of their own.
build/dataflow/installed: build/dist/built templates/dataflow/requirements.txt
	$(BIN)/python -m venv --without-pip build/dataflow
	$(PIP) --python build/dataflow install --quiet --requirement templates/dataflow/requirements.txt
	$(PIP) --python build/dataflow install --quiet --no-deps --force-reinstall build/dist/*.whl
	touch $@

build/prism: requirements.txt
	GOBIN=$(CURDIR)/build go install github.com/apache/beam/sdks/v2/go/cmd/prism@v$(BEAM)
	touch $@

# Moves both files of pinned versions to the newest that pyproject.toml allows.
pins:
	$(call pin,--editable '.[heic$(COMMA)s3$(COMMA)learned]' --group dev,requirements.txt)
	$(call pin,--editable '.[heic$(COMMA)s3$(COMMA)learned$(COMMA)dataflow]',templates/dataflow/requirements.txt)

COMMA := ,
define pin
$(PYTHON) -m venv --clear --upgrade-deps build/pins
build/pins/bin/pip install --quiet $(1)
build/pins/bin/pip freeze --exclude-editable > $(2)
endef
