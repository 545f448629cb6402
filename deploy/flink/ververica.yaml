# A deployment for Ververica Platform's API or editor that calls the gateways of deploy/kubernetes.
apiVersion: v1
kind: Deployment
metadata:
  name: my-job
spec:
  state: RUNNING
  # The target whose Kubernetes namespace has the gateways and their Secret.
  deploymentTargetId: YOUR_TARGET_ID
  template:
    spec:
      artifact:
        kind: JAR
        # Your job, in the platform's artifact storage.
        jarUri: s3://YOUR_BUCKET/artifacts/namespaces/default/job.jar
        flinkVersion: "2.1"
        # udfgate-flink, built on the platform's own Flink image. Add your flinkImageRegistry.
        flinkImageRepository: udfgate-flink
        flinkImageTag: 0.1.0
      parallelism: 12
      numberOfTaskManagers: 2
      resources:
        jobmanager: {cpu: 1, memory: 2g}
        taskmanager: {cpu: 2, memory: 4g}
      flinkConfiguration:
        udfgate.address: udfgate:8815
        # Below the checkpoint timeout, since checkpoints wait for an outage to end.
        udfgate.retry-timeout: 5 min
        taskmanager.numberOfTaskSlots: "6"
      kubernetes:
        pods:
          envVars:
            - name: UDFGATE_TOKEN
              valueFrom:
                secretKeyRef: {name: udfgate, key: token}
