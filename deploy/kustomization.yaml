# The node agent. Name your image in an overlay; docs/agent.md shows how.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crd.yaml
  - admission-policy.yaml
  - rbac.yaml
  - daemonset.yaml
