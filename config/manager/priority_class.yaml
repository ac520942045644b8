apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: agentrun-manager
description: On a node that is short of memory, the kubelet evicts workers before the manager that replaces them.
value: 1000000
preemptionPolicy: Never
