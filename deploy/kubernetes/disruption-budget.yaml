apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: udfgate
spec:
  maxUnavailable: 1
  # A pod that cannot load its functions must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: udfgate
