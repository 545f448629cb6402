# Each comparison has a block in docs/performance.md, and a target figures-NAME that renews it.
PEER_COMPARISONS := arrow-udf latency strain model-servers bare large-values batching scaling \
	interfaces flink-memory modes
# These have a target bench-NAME elsewhere, which prints the figures.
OTHER_COMPARISONS := types flink sql
COMPARISONS := $(PEER_COMPARISONS) $(OTHER_COMPARISONS)
FIGURES := .cache/figures
PEERS := $(FIGURES)/peers
PAGE := docs/performance.md
peer = $(patsubst %,.cache/peers/%/.installed,$(1))

.PHONY: bench $(COMPARISONS:%=figures-%) $(PEERS)

bench: ## Run every comparison and renew the figures in docs/, in an hour; figures-NAME runs one
	$(MAKE) --jobs=1 --keep-going $(COMPARISONS:%=figures-%)

$(PEERS): $(VENV)
	go build -o $@ ./bench/peers

figures-arrow-udf figures-large-values: $(call peer,arrowudf)
figures-model-servers: $(call peer,models mosec mlserver)
figures-bare figures-batching figures-flink-memory figures-modes: $(call peer,models)
figures-interfaces figures-flink-memory figures-modes: $(call peer,pyflink) bench-sql-jar
figures-modes: $(call peer,free-threaded)
# A round ends with its last answer, which for a model takes a while.
figures-bare: FLAGS := -round-time 2s
figures-modes figures-batching: FLAGS := -rounds 3
figures-modes: PAGE := docs/process-and-thread.md
$(call peer,pyflink): bench/flink/requirements.txt

# Each peer has an environment of its own, on the same interpreter as the workers.
.cache/peers/%/.installed: bench/peers/%/requirements.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(@D)
	$(UV) pip sync --quiet --compile-bytecode --python $(@D) $<
	touch $@

# uv finds this interpreter on PATH, or downloads it.
$(call peer,free-threaded): bench/peers/models/requirements.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.14t $(@D)
	sed 's/^grpcio==.*/grpclib==0.4.9/' $< | $(UV) pip install --quiet --compile-bytecode --python $(@D) -r -
	touch $@

# The figures of a missed target stand like any others.
$(PEER_COMPARISONS:%=figures-%): figures-%: $(PEERS)
	$(PEERS) $(FLAGS) $* > $(FIGURES)/$*.md || \
		grep -q 'target was missed' $(FIGURES)/$*.md
	cat $(FIGURES)/$*.md
	grep -v 'target was missed' $(FIGURES)/$*.md | go run ./bench/figures -page $(PAGE) $*

# Indented lines are the single jobs behind a figure.
$(OTHER_COMPARISONS:%=figures-%): figures-%:
	mkdir -p $(FIGURES)
	$(MAKE) --silent --no-print-directory bench-$* > $(FIGURES)/$*.md
	cat $(FIGURES)/$*.md
	grep -v '^  ' $(FIGURES)/$*.md | go run ./bench/figures -page $(PAGE) $*
