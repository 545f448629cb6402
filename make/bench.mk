# Each comparison has a block in docs/performance.md, and a target figures-NAME that renews it.
PEER_COMPARISONS := arrow-udf latency strain model-servers bare large-values batching scaling \
	interfaces flink-memory
# These have a target bench-NAME elsewhere, which prints the figures.
OTHER_COMPARISONS := types flink sql
COMPARISONS := $(PEER_COMPARISONS) $(OTHER_COMPARISONS)
FIGURES := .cache/figures
PEERS := $(FIGURES)/peers
peer = $(patsubst %,.cache/peers/%/.installed,$(1))

.PHONY: bench $(COMPARISONS:%=figures-%) $(PEERS)

bench: ## Run every comparison and renew docs/performance.md; figures-NAME runs one
	$(MAKE) --jobs=1 --keep-going $(COMPARISONS:%=figures-%)

$(PEERS): $(VENV)
	go build -o $@ ./bench/peers

figures-arrow-udf figures-large-values: $(call peer,arrowudf)
figures-model-servers: $(call peer,models mosec mlserver)
figures-bare figures-batching: $(call peer,models)
figures-flink-memory: $(call peer,models pyflink) bench-sql-jar
$(call peer,pyflink): bench/flink/requirements.txt

# The figures of a missed target stand like any others.
$(PEER_COMPARISONS:%=figures-%): figures-%: $(PEERS)
	$(PEERS) $* > $(FIGURES)/$*.md || \
		grep -q 'target was missed' $(FIGURES)/$*.md
	cat $(FIGURES)/$*.md
	go run ./bench/figures $* < $(FIGURES)/$*.md

# Indented lines are the single jobs behind a figure.
$(OTHER_COMPARISONS:%=figures-%): figures-%:
	mkdir -p $(FIGURES)
	$(MAKE) --silent bench-$* > $(FIGURES)/$*.md
	cat $(FIGURES)/$*.md
	grep -v '^  ' $(FIGURES)/$*.md | go run ./bench/figures $*
