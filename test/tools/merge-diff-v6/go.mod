// cert-manager and the Gateway API name version 6 of this library, and pass its values to client-go, which takes
// version 7. This module gives them version 7 under the old name, so that they compile with the product's client-go.
module sigs.k8s.io/structured-merge-diff/v6

go 1.27.4

require sigs.k8s.io/structured-merge-diff/v7 v7.0.1

require go.yaml.in/yaml/v2 v2.4.2 // indirect
