# make test-manual [PAGES=docs/snake.md] runs the manual's commands, and checks its links.

PAGES ?= README.md $(sort $(wildcard docs/*.md))

.PHONY: test-manual
test-manual:
	@sh tools/packages.sh install build python opengl
	@$(MAKE) -s all $(PYTHON_VENV)/pyvenv.cfg
	@. $(PYTHON_VENV)/bin/activate && sh tests/manual/faults.sh $(BUILD) && \
	    sh tests/manual/run.sh $(BUILD) $(PAGES)
