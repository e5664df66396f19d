# Each target sets up what it needs, in .venv/ and .tools/, without root.
PYTHON ?= python3
BIN := .venv/bin
DEV := .venv/dev.done
STUBS := .tools/stubs
STUBS_VERSION := 1.29.0.post1
COMMA := ,

.PHONY: demo test test-board size lint types bench packages

demo: .venv/demo.done
	$(BIN)/python -m examples.demo

test: $(DEV)
	$(BIN)/python -m tests.harness.toolchain
	$(BIN)/pytest -q -n auto --dist loadfile

# make test-board PORT=/dev/ttyACM0 [BOARD=esp8266] [TESTS=tests/board/test_vector.py]
# make test-board INTERPRETER=path/to/micropython
# make test-board FIRMWARE=path/to/firmware.elf (MicroPython's qemu port, board MPS2_AN385)
GIVEN := $(if $(FIRMWARE),firmware,$(if $(INTERPRETER),interpreter))
ON := $(if $(GIVEN),$(GIVEN)$(COMMA)$(GIVEN)-small,device)
test-board: $(DEV)
	$(BIN)/pytest -q --on $(ON) --port '$(PORT)' --board '$(BOARD)' $(or $(TESTS),tests/board)

# make size [FIRMWARE=...]
size: $(DEV)
	$(BIN)/python -m tests.harness.size

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check

types: $(DEV) $(STUBS)-$(STUBS_VERSION).done
	MYPYPATH=$(STUBS) $(BIN)/mypy --custom-typeshed-dir $(STUBS) --cache-dir .mypy_cache/board \
		--exclude 'lite/(host|__main__)' lite
	$(BIN)/mypy --follow-imports silent lite/host lite/__main__.py

# make bench [ONLY="log tensor"] [INTERPRETER=... | FIRMWARE=...]
bench: $(DEV)
	$(BIN)/python -m tests.bench $(ONLY)

# After adding a board module or changing its imports.
packages: $(DEV)
	$(BIN)/python -m board_configs.packages.generate

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The stem is an extra of setup.cfg.
.venv/%.done: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

$(STUBS)-$(STUBS_VERSION).done: | $(DEV)
	rm -rf $(STUBS)
	$(BIN)/pip install --quiet --target $(STUBS) \
		micropython-rp2-stubs==$(STUBS_VERSION) micropython-stdlib-stubs==1.29.0.post2
	touch $@
