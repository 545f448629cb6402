KUBERNETES_VALIDATE_VERSION := 1.37.0
KUBERNETES_VALIDATE := .tools/kubernetes-validate-$(KUBERNETES_VALIDATE_VERSION)/bin/kubernetes-validate

.PHONY: lint-deploy test-scale-out

lint: lint-deploy

lint-deploy: $(KUBERNETES_VALIDATE) ## Check deploy/kubernetes against Kubernetes's schemas
	$(KUBERNETES_VALIDATE) --strict --quiet $(filter-out %/kustomization.yaml,$(wildcard deploy/kubernetes/*.yaml))

test-scale-out: build $(VENV) ## Test a Flink job on a fleet that grows and is replaced (Linux)
	$(MVN) --projects :udfgate-flink --also-make test -Dtest=ScaleOutTest -Dudfgate.scale-out=true

$(KUBERNETES_VALIDATE): | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(dir $(@D))
	$(UV) pip install --quiet --python $(@D)/python kubernetes-validate==$(KUBERNETES_VALIDATE_VERSION)
