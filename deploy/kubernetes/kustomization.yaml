apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
# There is no default token. Make one with: openssl rand -hex 32 > deploy/kubernetes/token
secretGenerator:
  - name: udfgate
    files: [token]
    options:
      # Flink jobs, which are applied on their own, name this Secret too.
      disableNameSuffixHash: true
images:
  - name: udfgate
    # Your registry's name for the image.
    newName: udfgate
    newTag: 0.1.0
