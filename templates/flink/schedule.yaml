# Tags new photos every hour on the cluster of cluster.yaml. Replace ODD_IMAGE, KUBECTL_IMAGE, PHOTO_BUCKET and WORK_BUCKET.
# Each round restarts that cluster, so run nothing else on it.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: odd-tag
spec:
  schedule: "0 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0  # the next round picks up what this one left
      activeDeadlineSeconds: 10800  # or a round that hangs would hold back all later ones
      template:
        metadata:
          labels: {app: odd}
        spec:
          serviceAccountName: flink
          restartPolicy: Never
          # A session cluster loses metaspace to every Beam job, until it takes no more (apache/beam#25510, #32372).
          # The restart also ends the Flink job of a round that ran out of time.
          initContainers:
            - name: restart-flink
              image: &kubectl KUBECTL_IMAGE  # any with kubectl as its entry point, within one minor version of your Kubernetes
              args: [delete, pods, "--selector=app=odd,type=flink-native-kubernetes"]
            - name: wait-for-flink
              image: *kubectl
              args: [rollout, status, deployment/odd, --timeout=10m]
          containers:
            - name: launcher
              image: ODD_IMAGE
              command: [odd]
              args:
                - tag
                - gs://PHOTO_BUCKET
                - --model=gs://WORK_BUCKET/model.odd
                - --out=gs://WORK_BUCKET/results
                - --only-new
                - --runner=FlinkRunner
                - --workers=4
                - --flink_master=odd-rest:8081
                - --flink_version=1.20
                - --flink_submit_uber_jar  # downloads Beam's job server and sends it along, so no Java is needed here
                - --environment_type=EXTERNAL
                - --environment_config=localhost:50000
