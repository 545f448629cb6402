# The PyPI distribution of Flink lacks this jar, which its SQL client needs. Same version as PyFlink.
SQL_GATEWAY_VERSION := 2.3.0
SQL_GATEWAY := .cache/flink-sql-gateway/flink-sql-gateway-$(SQL_GATEWAY_VERSION).jar

.PHONY: test-sql-slow bench-sql bench-sql-jar

test-flink-cluster: $(SQL_GATEWAY)

test-sql-slow: build $(VENV) ## Run every conformance case, and python.requirements, through Flink SQL
	$(MVN) --projects :udfgate-flink-sql --also-make package -Dgroups=slow -DexcludedGroups=

bench-sql: build $(VENV) $(PYFLINK) bench-sql-jar ## Compare Flink SQL on udfgate with PyFlink
	.cache/pyflink/bin/python bench/sql/run.py $(CASES)

bench-sql-jar:
	$(MVN) --quiet -Pextras --projects :udfgate-flink-sql,:udfgate-sql-bench --also-make package -DskipTests >&2

$(SQL_GATEWAY):
	rm -rf $(@D)
	$(MVN) --quiet --non-recursive dependency:copy -DoutputDirectory=$(CURDIR)/$(@D) \
		-Dartifact=org.apache.flink:flink-sql-gateway:$(SQL_GATEWAY_VERSION)
