# A Job, since a Deployment would start again the actors that a finished run dismisses.
apiVersion: batch/v1
kind: Job
metadata:
  name: rondo-actors
  labels: {rondo/run: snake}
spec:
  parallelism: 4 # the number of actors; change both
  completions: 4
  completionMode: Indexed
  # One dismissal ends them all: an actor that came too late would wait for an hour.
  successPolicy:
    rules: [{succeededCount: 1}]
  backoffLimit: 100
  podFailurePolicy:
    rules:
      - action: Ignore # pre-empted or drained
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    metadata:
      labels: {app.kubernetes.io/name: rondo-actor}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: actor
          image: registry.example/rondo-actor
          args: ["--connect=tcp://rondo-learner:5555", --keys=/keys, --threads=2]
          resources:
            requests: {cpu: "2", memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          workingDir: /input
          volumeMounts:
            - {name: input, mountPath: /input, readOnly: true}
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: input
          configMap: {name: rondo-input, optional: true}
        - name: keys
          secret: {secretName: rondo-actor-keys, defaultMode: 288} # 0440
