# make test-manual [PAGES=docs/snake.md] runs the manual's commands, and checks its links, the
# names that it shows and the README's table.

PAGES ?= README.md $(sort $(wildcard docs/*.md))

.PHONY: test-manual
test-manual:
	@sh tools/make/packages.sh install build python opengl
	@$(MAKE) -s all $(PYTHON_VENV)/pyvenv.cfg
	@sh tests/manual/names.sh $(BUILD) >$(BUILD)/manual-names
	@. $(PYTHON_VENV)/bin/activate && sh tests/manual/faults.sh $(BUILD)
	@sh tools/bench/headline.sh check docs/benchmarks.md README.md
	@sh tests/manual/installed.sh $(BUILD)
	@. $(PYTHON_VENV)/bin/activate && sh tests/manual/run.sh $(BUILD) $(PAGES)
