MVN := mvn --batch-mode --no-transfer-progress --file client/java/pom.xml
FLINK_VERSIONS := 2.1.3 2.2.1 2.3.0

.PHONY: jars test-java test-flink-versions lint-java format-java

test: test-java
lint: lint-java

jars: ## Build the Flink jars in dist/
	$(MVN) --quiet package -DskipTests

test-java: build $(VENV) ## Test the Java client and the Flink connector
	$(MVN) package

lint-java:
	$(MVN) --quiet spotless:check

format-java: ## Format the Java code
	$(MVN) --quiet spotless:apply
