# make bench-tpe compares the sweep's search with Optuna's and with random search.
.PHONY: bench-tpe

$(BUILD)/bench/tpe: $(BUILD)/obj/tools/bench/tpe/main.o $(call archives,$(USES_tools))
	$(LINK) $(LIBS)

bench-tpe: $(BUILD)/bench/tpe $(PYTHON_VENV)/pyvenv.cfg
	@$(PYTHON_VENV)/bin/python -B tools/bench/tpe/compare.py $<
