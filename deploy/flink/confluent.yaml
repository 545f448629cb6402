# An application for Confluent Manager for Apache Flink that calls the gateways of deploy/kubernetes.
apiVersion: cmf.confluent.io/v1
kind: FlinkApplication
metadata:
  name: my-job
spec:
  # Built from udfgate-flink on a confluentinc/cp-flink image, with your job's jar added.
  image: my-job:1
  flinkVersion: v2_1
  serviceAccount: flink
  flinkConfiguration:
    udfgate.address: udfgate:8815
    # Below the checkpoint timeout, since checkpoints wait for an outage to end.
    udfgate.retry-timeout: 5 min
    taskmanager.numberOfTaskSlots: "6"
  # For the JobManager too, which asks the gateway for types when it plans SQL.
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          env:
            - name: UDFGATE_TOKEN
              valueFrom:
                secretKeyRef: {name: udfgate, key: token}
  jobManager:
    resource: {cpu: 1, memory: 2g}
  taskManager:
    resource: {cpu: 2, memory: 4g}
  job:
    jarURI: local:///opt/flink/usrlib/job.jar
    parallelism: 12
    state: running
