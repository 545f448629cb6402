.PHONY: demo soak bench-arrow-udf bench-latency

demo: build $(VENV) ## Train a model, serve it and score a data set through the gateway
	.venv/bin/python examples/demo/train.py .cache/demo
	go run ./examples/demo .cache/demo

soak: $(VENV) ## Check 50 million rows through two gateways under random faults; SEED=N repeats a run
	go run ./bench/soak $(if $(SEED),-seed $(SEED))

bench-arrow-udf: $(VENV) .cache/peers/arrowudf/.installed ## Compare throughput with arrow-udf's server
	go run ./bench/peers arrow-udf

bench-latency: $(VENV) ## Compare a lone call with a bare gRPC round trip
	go run ./bench/peers latency

# Each peer has an environment of its own, on the same interpreter as the workers.
.cache/peers/%/.installed: bench/peers/%/requirements.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(@D)
	$(UV) pip sync --quiet --compile-bytecode --python $(@D) $<
	touch $@
