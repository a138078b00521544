# A Flink session cluster for the Flink Kubernetes Operator, with a pool of Python workers beside each task manager.
# Replace ODD_IMAGE with the image of ../dataflow/Dockerfile. The service account `flink`, which the operator's
# chart makes, needs access to the buckets (through Workload Identity on GKE, or IAM roles for service
# accounts on EKS).
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: odd
spec:
  image: flink:1.20
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    # A task manager's slots share one Python process, and so one copy of the model.
    taskmanager.numberOfTaskSlots: "2"
    # A retried bundle costs time but never doubles a row.
    restart-strategy.type: fixed-delay
    restart-strategy.fixed-delay.attempts: "3"
  jobManager:
    resource: {cpu: 1, memory: 2048m}
    podTemplate:
      spec:
        containers:
          - name: flink-main-container
            readinessProbe:  # schedule.yaml waits for it
              tcpSocket: {port: 8081}
  taskManager:
    resource: {cpu: 0.5, memory: 2048m}
    podTemplate:
      spec:
        containers:
          - name: flink-main-container
          - name: odd-workers
            image: ODD_IMAGE
            args: [--worker_pool]  # listens on port 50000
            # odd sizes its threads and its read-ahead by the CPU limit, and without one by the whole node.
            resources:
              requests: {cpu: "2", memory: 4Gi}
              limits: {cpu: "2", memory: 4Gi}
---
# Neither Flink nor the worker pool asks who is calling, and both run any code: admit only odd's own pods,
# and the operator (here taken to be in the same namespace).
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: odd
spec:
  podSelector:
    matchLabels: {app: odd}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: odd}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: flink-kubernetes-operator}
