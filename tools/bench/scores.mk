# make scores PRESETS="snake pendulum-ppo" SEEDS="1 2" picks presets and seeds.

.PHONY: scores
scores:
	@$(MAKE) -s all >&2
	@PRESETS='$(PRESETS)' SEEDS='$(SEEDS)' sh tools/bench/scores.sh $(BUILD)
