# The package as it is installed, but made of links: PYTHONPATH=build/python imports the checkout's.
STAGED := $(BUILD)/python/rondo_rl

.PHONY: python-package wheel wheel-files wheel-cuda-release test-wheel
python-package: all
	@rm -rf $(BUILD)/python && mkdir -p $(BUILD)/python
	@cp -rs $(abspath tools/python/rondo_rl $(BRIDGE)) $(BUILD)/python
	@find $(BUILD)/python -name __pycache__ -prune -exec rm -r {} +
	@ln -sr $(addprefix $(BUILD)/,bin lib include) $(STAGED)

# pip runs hatch_build.py, which comes back for the two targets below.
wheel: all $(BUILD)/wheel-venv/bin/pip
	@rm -f $(BUILD)/rondo_rl-*.whl
	@$(BUILD)/wheel-venv/bin/pip wheel --quiet --disable-pip-version-check --no-deps \
	    --wheel-dir $(BUILD) ./tools/python
	@ls $(BUILD)/rondo_rl-*.whl

$(BUILD)/wheel-venv/bin/pip:
	@sh tools/make/packages.sh check dist python && python3 -m venv --clear $(BUILD)/wheel-venv

WHEEL_CUDA_RELEASE = $(if $(CUDA_HOME),$(CUDA_RELEASE))

wheel-cuda-release:
	@echo $(WHEEL_CUDA_RELEASE)

wheel-files: all
	@sh tools/make/wheel.sh $(BUILD) "$$WHEEL_FOLDER" $(WHEEL_CUDA_RELEASE)

test-wheel: wheel
	@sh tests/wheel/install.sh $(BUILD)/rondo_rl-*.whl
