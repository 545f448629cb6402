.PHONY: demo soak

demo: build $(VENV) ## Train a model, serve it and score a data set through the gateway
	.venv/bin/python examples/demo/train.py .cache/demo
	go run ./examples/demo .cache/demo

soak: $(VENV) ## Check 50 million rows through two gateways under random faults; SEED=N repeats a run
	go run ./bench/soak $(if $(SEED),-seed $(SEED))
