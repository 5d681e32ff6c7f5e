package harness

// Certificate has cert-manager issue the Certificate web into the Secret web-tls, in a new namespace that it returns.
func (c *Cluster) Certificate() string {
	c.T.Helper()
	namespace := c.Namespace()
	c.Apply(namespace, `
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web}
spec: {secretName: web-tls, commonName: web.example, dnsNames: [web.example], issuerRef: {name: self}}
`)
	c.Kubectl("-n", namespace, "wait", "--for", "condition=Ready", "certificate/web", "--timeout", Startup.String())
	return namespace
}

// CertificateDrift corrupts one key of the Secret that Certificate has had issued.
func CertificateDrift(namespace, key string) Fields {
	return Fields{
		"type": "ConfigDrift", "namespace": namespace, "resourceType": "Secret", "name": "web-tls", "key": key, "value": "corrupted",
		"operator": CertManager, "checks": "certificates.cert-manager.io/web condition=Ready",
	}
}
