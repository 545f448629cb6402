apiVersion: apps/v1
kind: Deployment
metadata:
  name: udfgate
spec:
  # The autoscaler sets the replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: udfgate
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 25%
  # An old pod stays until the DNS caches of the cluster and the JVM have learnt of the new one.
  minReadySeconds: 65
  # Longer than the gateway's load timeout.
  progressDeadlineSeconds: 1200
  template:
    metadata:
      labels:
        app.kubernetes.io/name: udfgate
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9815"
    spec:
      automountServiceAccountToken: false
      # The shutdown grace, and then time for close().
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: udfgate
      containers:
        - name: udfgate
          image: udfgate
          args:
            - serve
            - --config=udfgate.yaml
            - --listen=0.0.0.0:8815
            - --metrics=0.0.0.0:9815
            - --shutdown-grace=20s
          env:
            - name: UDFGATE_TOKEN
              valueFrom:
                secretKeyRef: {name: udfgate, key: token}
          ports:
            - {name: grpc, containerPort: 8815}
            - {name: metrics, containerPort: 9815}
          # The limits set the number of workers and their memory. With no CPU limit, the gateway
          # would start a worker for every core of the node.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          # /healthz answers while models load, so there is no need for a startup probe.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # The workers' sockets, and the user's home.
        - name: tmp
          emptyDir: {}
