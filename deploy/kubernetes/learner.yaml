# The learner and its address. ../kubernetes.sh fills in this file and the actors' for each run.
apiVersion: v1
kind: Service
metadata:
  name: rondo-learner
  labels: {rondo/run: snake}
spec:
  selector: {app.kubernetes.io/name: rondo-learner}
  publishNotReadyAddresses: true # actors do their own waiting
  ports:
    - {name: actors, port: 5555}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rondo-learner
  labels: {rondo/run: snake}
spec:
  backoffLimit: 8
  podReplacementPolicy: Failed # the old pod saves its checkpoint before a new one starts
  podFailurePolicy:
    rules:
      - action: Ignore # pre-empted or drained
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      - action: FailJob # bad settings
        onExitCodes: {operator: In, values: [2]}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rondo-learner}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 180 # for the checkpoint
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: learner
          image: registry.example/rondo-learner
          args: ["--listen=tcp://0.0.0.0:5555", --keys=/keys, --run-dir=/runs/snake, snake]
          readinessProbe:
            exec:
              command: [learner, --healthcheck, "--listen=tcp://127.0.0.1:5555", --keys=/keys]
            periodSeconds: 15
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 4Gi}
            # With the learner-gpu image:
            # limits: {nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          workingDir: /input
          volumeMounts:
            - {name: input, mountPath: /input, readOnly: true}
            - {name: runs, mountPath: /runs}
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: input
          configMap: {name: rondo-input, optional: true}
        - name: runs
          persistentVolumeClaim: {claimName: rondo-runs}
        - name: keys
          secret: {secretName: rondo-learner-keys, defaultMode: 288} # 0440
