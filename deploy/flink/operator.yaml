# A job for the Flink Kubernetes Operator that calls the gateways of deploy/kubernetes.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: my-job
spec:
  # Built from udfgate-flink, with your job's jar added.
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
