# make bench ROWS="ppo-pendulum sac-64" TURNS=1 picks rows and turns; ROWS=--list shows the rows.
# SEEDS is for the times to a score. The peers are large, so builds can share them by PEERS.
PEERS ?= $(BUILD)/peers

.PHONY: bench
bench:
	@sh tools/make/packages.sh install build test python >&2
	@$(MAKE) -s all >&2
	@PYTHONPATH=tools/bench python3 -B -m race --build $(BUILD) --peers $(PEERS) \
	    $(if $(TURNS),--turns $(TURNS)) $(if $(SEEDS),--seeds $(SEEDS)) $(ROWS)

.PHONY: readme
readme:
	@sh tools/bench/headline.sh write docs/benchmarks.md README.md
