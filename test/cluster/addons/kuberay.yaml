apiVersion: v1
kind: Namespace
metadata: {name: kuberay}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kuberay-operator, namespace: kuberay}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kuberay-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: kuberay-operator, namespace: kuberay}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kuberay-operator, namespace: kuberay}
spec:
  selector:
    matchLabels: {app: kuberay-operator}
  template:
    metadata:
      labels: {app: kuberay-operator}
    spec:
      serviceAccountName: kuberay-operator
      containers:
        - name: operator
          image: localhost/kuberay:test
          readinessProbe:
            httpGet: {path: /metrics, port: 8080}
            periodSeconds: 2
            timeoutSeconds: 10
