{{- if .Values.admissionWarnings.enabled }}
{{- $labels := include "voltopo.labels" (list . "voltopo") }}
{{- $inTree := list "kubernetes.io/aws-ebs" "kubernetes.io/azure-disk" "kubernetes.io/cinder" "kubernetes.io/gce-pd" "kubernetes.io/vsphere-volume" }}
{{- $zonal := concat (.Values.admissionWarnings.zonalDrivers | default list) $inTree }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: voltopo-classes
  labels: {{- $labels | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - {apiGroups: [storage.k8s.io], apiVersions: [v1], resources: [storageclasses], operations: [CREATE]}
  matchConditions:
    - name: is-zonal
      expression: {{ printf "object.provisioner in %s" (toJson $zonal) | quote }}
    - name: is-immediate
      expression: object.?volumeBindingMode.orValue('Immediate') == 'Immediate'
  variables:
    - name: parameters
      expression: object.?parameters.orValue({})
    - name: terms
      expression: object.?allowedTopologies.orValue([])
    - name: hasOnePlace
      expression: >-
        size(variables.terms) == 1
        && variables.terms[0].?matchLabelExpressions.orValue([]).exists(it, size(it.values) == 1 && !it.key.endsWith('region'))
        || variables.parameters.exists(key,
          key in ['zone', 'zones', 'zoneId', 'availability'] && !variables.parameters[key].contains(','))
    - name: isZoneRedundant
      expression: variables.parameters.exists(key, variables.parameters[key].upperAscii().endsWith('_ZRS'))
    - name: isInBothZones
      expression: >-
        variables.parameters[?'replication-type'].orValue('') == 'regional-pd' && size(variables.terms) == 1
        && variables.terms[0].?matchLabelExpressions.orValue([]).exists(it, size(it.values) == 2)
  validations:
    - expression: variables.hasOnePlace || variables.isZoneRedundant || variables.isInBothZones
      message: >-
        An Immediate class picks each disk's zone before its pod is placed, and the pod may not fit
        there. Set volumeBindingMode to WaitForFirstConsumer.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: voltopo-volumes
  labels: {{- $labels | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumes], operations: [CREATE]}
  variables:
    - name: terms
      expression: object.spec.?nodeAffinity.?required.?nodeSelectorTerms.orValue([])
    - name: beta
      expression: "['failure-domain.beta.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/region']"
  validations:
    - expression: >-
        !variables.terms.exists(term, term.?matchExpressions.orValue([]).exists(it, it.key in variables.beta))
      message: >-
        The volume names its place by a failure-domain.beta.kubernetes.io key, which new nodes may not
        have. Use topology.kubernetes.io/zone and topology.kubernetes.io/region.
    - expression: >-
        !variables.terms.exists(term,
          size(term.?matchFields.orValue([])) > 0 && size(term.?matchExpressions.orValue([])) == 0)
      message: >-
        A term of the volume's node affinity has only matchFields, which the scheduler does not apply to
        volumes, so its pod may be sent to any node. Use matchExpressions on kubernetes.io/hostname.
{{- range list "voltopo-classes" "voltopo-volumes" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels: {{- $labels | nindent 4 }}
spec:
  policyName: {{ . }}
  validationActions: [Warn]
{{- end }}
{{- end }}
