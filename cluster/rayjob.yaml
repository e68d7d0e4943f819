# One run on a cluster that KubeRay makes for it and removes afterwards. See docs/clusters.md.
#
# Set the image (built from cluster/Dockerfile) and the addresses, then:
#   kubectl create secret generic swarm-ray-s3 --from-env-file=s3.env
#   kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: swarm-ray
spec:
  # The pods' disks go with the cluster, so the run folder is in a bucket.
  entrypoint: swarm-ray run s3://my-bucket/data.csv --out s3://my-bucket/runs/first --address auto
  # Time to save the run when the job is stopped; Ray's default is 3 s.
  runtimeEnvYAML: |
    env_vars: {RAY_JOB_STOP_WAIT_TIME_S: "120"}
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  # KubeRay's own submitter pod has no security context, so a restricted namespace refuses it.
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      securityContext: &not-root
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submitter
          image: &image swarm-ray:0.3.0.dev1
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 500m, memory: 200Mi}
            limits: {cpu: "1", memory: 1Gi}
  rayClusterSpec:
    # Must be what `ray --version` prints in the image.
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    # The run asks for the CPUs that it can keep busy, and the autoscaler adds and removes workers.
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      # Longer than the pauses between a run's stages, since a new pod compiles its kernels again.
      idleTimeoutSeconds: 120
      securityContext: *unprivileged
    headGroupSpec:
      # No scoring on the head: it holds the data and the run folder.
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          restartPolicy: Never
          securityContext: *not-root
          # Deleting the job stops the run, and the head stays until the run has saved itself.
          terminationGracePeriodSeconds: 150
          containers:
            - name: head
              image: *image
              securityContext: *unprivileged
              lifecycle:
                preStop:
                  exec:
                    command:
                      - sh
                      - -c
                      - while grep -qs 'bin/swarm-ra[y]' /proc/[0-9]*/cmdline; do sleep 1; done
              envFrom:
                - secretRef: {name: swarm-ray-s3, optional: true}
              # KubeRay sizes /dev/shm, and counts a node's CPUs, from these.
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 0
        # The most that the run can cost. `--workers` in the entrypoint also bounds it, in CPUs.
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            # The autoscaler cannot remove a pod whose Ray has restarted.
            restartPolicy: Never
            securityContext: *not-root
            containers:
              - name: worker
                image: *image
                securityContext: *unprivileged
                resources:
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {cpu: "4", memory: 8Gi}
