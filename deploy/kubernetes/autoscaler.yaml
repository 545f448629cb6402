apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: udfgate
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: udfgate}
  minReplicas: 3
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
  behavior:
    # A pod that goes takes its loaded models and its cache with it.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
