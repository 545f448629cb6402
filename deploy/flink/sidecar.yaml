# A job for the Flink Kubernetes Operator with a gateway in each TaskManager's pod. It listens on the
# pod's loopback, so it needs no token.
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
    udfgate.address: 127.0.0.1:8815
    taskmanager.numberOfTaskSlots: "2"
  jobManager:
    resource: {cpu: 1, memory: 2g}
  taskManager:
    resource: {cpu: 2, memory: 4g}
    # For a SQL job, move this up to spec.podTemplate: the JobManager needs a gateway to plan.
    podTemplate:
      metadata:
        annotations:
          prometheus.io/scrape: "true"
          prometheus.io/port: "9815"
      spec:
        terminationGracePeriodSeconds: 60
        containers:
          - name: flink-main-container
        # An init container that restarts is ready before the TaskManager starts, and stops after it.
        initContainers:
          - name: udfgate
            image: udfgate:0.1.0
            restartPolicy: Always
            args:
              - serve
              - --config=udfgate.yaml
              - --listen=127.0.0.1:8815
              - --metrics=0.0.0.0:9815
            ports:
              - {name: udfgate-metrics, containerPort: 9815}
            resources:
              requests: {cpu: "2", memory: 2Gi}
              limits: {cpu: "2", memory: 2Gi}
            # Flink waits five minutes for a TaskManager. For a slower model, raise this threshold,
            # resourcemanager.taskmanager-registration.timeout and slot.request.timeout.
            startupProbe:
              httpGet: {path: /readyz, port: 9815}
              periodSeconds: 2
              failureThreshold: 120
            livenessProbe:
              httpGet: {path: /healthz, port: 9815}
              timeoutSeconds: 5
              failureThreshold: 6
            securityContext:
              runAsNonRoot: true
              readOnlyRootFilesystem: true
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
              seccompProfile: {type: RuntimeDefault}
            volumeMounts:
              - {name: udfgate-tmp, mountPath: /tmp}
        volumes:
          - name: udfgate-tmp
            emptyDir: {}
  job:
    jarURI: local:///opt/flink/usrlib/job.jar
    parallelism: 4
