apiVersion: v1
kind: Namespace
metadata: {name: sample-operator}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sample-operator, namespace: sample-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: sample-operator}
rules:
  - apiGroups: [sample.snapback.test]
    resources: [shops, shops/status, shops/finalizers]
    verbs: &verbs [get, list, watch, create, update, patch]
  - {apiGroups: [""], resources: [namespaces, configmaps, secrets, services, events], verbs: *verbs}
  - {apiGroups: [apps], resources: [deployments], verbs: *verbs}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: *verbs}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: *verbs}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sample-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sample-operator}
subjects: [{kind: ServiceAccount, name: sample-operator, namespace: sample-operator}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sample-operator, namespace: sample-operator}
spec:
  # Two at once would both repair.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: sample-operator}
  template:
    metadata:
      labels: {app: sample-operator}
    spec:
      serviceAccountName: sample-operator
      terminationGracePeriodSeconds: 2
      containers:
        - name: operator
          image: localhost/sample-operator:test
