# The run's files. It is outside kubernetes/ and has no label, so that clearing the Jobs leaves it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rondo-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
