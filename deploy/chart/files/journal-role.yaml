# Lets `fix` and `undo` keep their journal in the cluster and take turns, so that anyone with this
# role can finish or undo anyone's repair.
#
# The journal decides what the next run creates, and RBAC cannot tell its ConfigMaps from others in
# the namespace. Bind this only to administrators, or give it a namespace of its own and pass that
# as --journal-namespace.
#
#   kubectl apply -n kube-system -f journal-role.yaml
#   kubectl create rolebinding voltopo-journal -n kube-system --role voltopo-journal --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: voltopo-journal
  labels:
    app.kubernetes.io/name: voltopo
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [voltopo-repair]
    verbs: [get, update]
