# The package as it is installed, but made of links: PYTHONPATH=build/python imports the checkout's.
STAGED := $(BUILD)/python/rondo_rl

.PHONY: python-package
python-package: all
	@rm -rf $(STAGED) && mkdir -p $(STAGED)
	@ln -s $(abspath $(wildcard tools/python/rondo_rl/*) $(BUILD)/bin $(BUILD)/lib) $(STAGED)
