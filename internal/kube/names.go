package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Prefix starts every label and annotation that Snapback reads or writes.
const Prefix = "snapback.chaos/"

// FieldManager is the name under which Snapback writes.
const FieldManager = "snapback"

// ProtectedLabel, set to "true" on a namespace or an object, keeps every fault away from it.
const ProtectedLabel = Prefix + "protected"

// Protected reports whether an object has the ProtectedLabel.
func Protected(object metav1.Object) bool { return object.GetLabels()[ProtectedLabel] == "true" }

// The labels that tell Snapback's own objects: the chart's are part of it, and rollback records are managed by it.
const (
	PartOfLabel    = "app.kubernetes.io/part-of"
	ManagedByLabel = "app.kubernetes.io/managed-by"
	AppName        = "snapback"
)

// Certificate is cert-manager's type.
var Certificate = Type{Group: "cert-manager.io", Version: "v1", Kind: "Certificate", Resource: "certificates", Namespaced: true}

// CertificateAnnotation names the Certificate of an issued Secret, which has no owner reference to it.
const CertificateAnnotation = "cert-manager.io/certificate-name"
