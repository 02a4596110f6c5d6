apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumemoves.voltopo.dev
  annotations:
    # The objects are the users' own records.
    helm.sh/resource-policy: keep
spec:
  group: voltopo.dev
  scope: Cluster
  names: {kind: VolumeMove, plural: volumemoves, singular: volumemove}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Moved, type: string, jsonPath: .status.moved}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message}
        - {name: Reason, type: string, jsonPath: .spec.reason, priority: 1}
      schema:
        openAPIV3Schema:
          description: Moves of volumes that have been approved. `kubectl voltopo move -o manifest` writes one.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [moves]
              x-kubernetes-validations:
                - rule: has(self.maxDowntime) == has(oldSelf.maxDowntime)
                  message: &fixed only window, paused and reason can change; make another VolumeMove
              properties:
                reason:
                  description: Why this is done, for the journal.
                  type: string
                  maxLength: 1024
                window:
                  description: No stop begins outside it. Without one, any time will do.
                  type: object
                  required: [start, end]
                  x-kubernetes-validations:
                    - {rule: self.start < self.end, message: the window must end after its start}
                  properties:
                    start: {type: string, format: date-time}
                    end: {type: string, format: date-time}
                    warmUp:
                      description: For how long before the start data may be sent ahead, while the pods run.
                      type: string
                      default: 1h
                      pattern: ^([0-9]{1,4}h([0-9]{1,6}m)?([0-9]{1,6}s)?|[0-9]{1,6}m([0-9]{1,6}s)?|[0-9]{1,8}s)$
                paused:
                  description: No further stop begins. One that is in progress finishes.
                  type: boolean
                parallel:
                  description: How many workloads move at a time. The replicas of one take turns.
                  type: integer
                  minimum: 1
                  maximum: 100
                  default: 20
                  x-kubernetes-validations: [{rule: self == oldSelf, message: *fixed}]
                maxDowntime:
                  description: The pods keep running, or the move is rolled back, rather than hold them for longer.
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]{1,4}h([0-9]{1,6}m)?([0-9]{1,6}s)?|[0-9]{1,6}m([0-9]{1,6}s)?|[0-9]{1,8}s)$
                  x-kubernetes-validations: [{rule: self == oldSelf, message: *fixed}]
                force:
                  description: Accept the risk that a refusal names.
                  type: boolean
                  default: false
                  x-kubernetes-validations: [{rule: self == oldSelf, message: *fixed}]
                forceManaged:
                  description: Also change claims that Argo CD, Flux or an operator would fight over.
                  type: boolean
                  default: false
                  x-kubernetes-validations: [{rule: self == oldSelf, message: *fixed}]
                moves:
                  description: In the order in which they are made.
                  type: array
                  minItems: 1
                  maxItems: 500
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: what was approved cannot change; make another VolumeMove}
                  items:
                    description: The claims that a pod needs together.
                    type: object
                    required: [namespace, claims]
                    x-kubernetes-validations:
                      - rule: has(self.to) || size(self.claims) == 1 && !has(self.claims[0].by)
                        message: to must name the place, unless one claim takes an existing volume
                    properties:
                      namespace: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
                      workloads:
                        description: Those whose pods may be stopped, such as statefulset/db.
                        type: array
                        maxItems: 64
                        items: {type: string, maxLength: 320, pattern: "^[a-z0-9]+/[^/ ]+$"}
                      to:
                        description: The zone or node to which the new volumes are tied, or `class NAME` if to none.
                        type: string
                        minLength: 1
                        maxLength: 260
                      node:
                        description: The node of that place to use, if it still suits.
                        type: string
                        maxLength: 253
                      claims:
                        type: array
                        minItems: 1
                        maxItems: 32
                        items:
                          type: object
                          required: [name, accessModes]
                          x-kubernetes-validations:
                            - rule: "has(self.by) ? has(self.class) : has(self.toVolume)"
                              message: by needs a class, and a claim without it needs toVolume
                            - rule: "!has(self.orCopy) && !has(self.snapshotClass) || has(self.by) && self.by == 'snapshot'"
                              message: orCopy and snapshotClass are for a move by snapshot
                          properties:
                            name: {type: string, maxLength: 253, pattern: "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"}
                            volume:
                              description: The volume that the claim must still have.
                              type: string
                              maxLength: 253
                            by:
                              description: How the data get there. Without it, toVolume has them already.
                              type: string
                              enum: [snapshot, copy, empty]
                            orCopy:
                              description: Copy it if its snapshot does not restore there.
                              type: boolean
                            snapshotClass: {type: string, maxLength: 253}
                            class: {type: string, maxLength: 253}
                            accessModes:
                              type: array
                              minItems: 1
                              maxItems: 4
                              items:
                                type: string
                                enum: [ReadWriteOnce, ReadWriteOncePod, ReadWriteMany, ReadOnlyMany]
                            size:
                              description: Only if it is to change.
                              type: string
                              maxLength: 32
                              pattern: ^[0-9]{1,15}([KMGTP]i|[kMGTP])?$
                            toVolume:
                              description: The existing volume that it gets.
                              type: string
                              maxLength: 253
            status:
              type: object
              properties:
                phase: &phase
                  type: string
                  enum: [Waiting, Moving, Paused, Blocked, Cancelling, Complete, Failed]
                moved: {type: string}
                message: {type: string}
                conditions:
                  description: Progressing, Complete and Failed. The last two come only once every claim has ended.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False"]}
                      reason: *phase
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                claims:
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {type: string}
                      name: {type: string}
                      stage:
                        type: string
                        enum: [Pending, Warming, Stopping, Filling, Swapping, Starting, RollingBack, Moved, Unverified, Failed]
                      message: {type: string}
                      run:
                        description: Its entry in the journal, which `kubectl voltopo undo` takes.
                        type: string
                      newVolume: {type: string}
                      bytes:
                        description: What a copy has sent, or the size of a snapshot that has been restored.
                        type: integer
                        minimum: 0
                      bytesLeft: {type: integer, minimum: 0}
                      bytesPerSecond: {type: integer, minimum: 0}
                      started: {type: string, format: date-time}
                      ended: {type: string, format: date-time}
                      downtime:
                        description: From each pod's eviction until its successor was as ready as it had been.
                        type: array
                        items:
                          type: object
                          required: [pod, seconds]
                          properties:
                            pod:
                              type: object
                              required: [kind, name]
                              properties:
                                kind: {type: string}
                                namespace: {type: string}
                                name: {type: string}
                            seconds: {type: integer}
