//go:build cluster

package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/snapback-chaos/snapback/internal/kube"
	"github.com/snapback-chaos/snapback/test/harness"
)

func mutation(target kube.Ref, path, value string) harness.Fields {
	return aimedAt(target, "type", "CRDMutation", "path", path, "value", value, "acceptIrreversible", "load-balancers")
}

// twoContainers is a workload that nothing acts on.
const twoContainers = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  updateStrategy: {type: OnDelete}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: original}, {name: log, image: log}]}`

func TestWhatTheAPIServerChangesAlongWithAFieldIsUndoneWithIt(t *testing.T) {
	const service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`
	const recreating = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, strategy: {type: Recreate},
		selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: original}]}}}}`
	for name, c := range map[string][3]string{
		"defaults beside it":     {recreating, "spec.strategy.type", "RollingUpdate"},
		"defaults in its parent": {twoContainers, "spec.template.spec.containers[0].livenessProbe.httpGet.port", "9"},
		"a port allocated":       {service, "spec.type", "NodePort"},
		"a field cleared":        {`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}`, "spec.type", "ClusterIP"},
	} {
		t.Run(name, func(t *testing.T) {
			byEitherUndo(t, func(s *site, inject func(*trial, func())) {
				target := s.apply(c[0])
				s.awaitControllers()
				before := s.state()
				inject(s.submit(mutation(target, c[1], c[2])), func() {})
				s.assertAsBefore(before)
			})
		})
	}
}

func TestANodePortTakenDuringTheFaultDoesNotHoldUpTheUndo(t *testing.T) {
	byEitherUndo(t, func(s *site, inject func(*trial, func())) {
		target := s.apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}`)
		port := kube.Number(kube.Maps(s.get(target).Object, "spec", "ports")[0], "nodePort")
		inject(s.submit(mutation(target, "spec.type", "ClusterIP")), func() {
			s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: rival}, spec: {type: NodePort, ports: [{port: 80, nodePort: %d}]}}`, port))
		})
		assert.Equal(s.T, "NodePort", kube.Text(s.get(target).Object, "spec", "type"))
	})
}

func TestAFaultInAListItemIsFoundWhereTheItemHasMoved(t *testing.T) {
	byEitherUndo(t, func(s *site, inject func(*trial, func())) {
		target := s.apply(twoContainers)
		inject(s.submit(mutation(target, "spec.template.spec.containers[0].image", "broken")), func() {
			s.patch(target, `spec: {template: {spec: {containers: [{name: log, image: log}, {name: web, image: broken}]}}}`)
		})
		assert.Equal(s.T, `"original"`, string(container.Keys("image").Get(s.get(target))))
	})
}

func TestAnItemRenamedByTheFaultGetsItsNameBack(t *testing.T) {
	byEitherUndo(t, func(s *site, inject func(*trial, func())) {
		target := s.apply(twoContainers)
		before := s.state()
		inject(s.submit(mutation(target, "spec.template.spec.containers[name=log].name", "broken")), func() {})
		s.assertAsBefore(before)
	})
}

func TestAnObjectDeletedBehindOurFinalizerGoesForGood(t *testing.T) {
	byEitherUndo(t, func(s *site, inject func(*trial, func())) {
		// An update of a missing Lease would create it.
		target := s.apply(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader}, spec: {holderIdentity: first}}`)
		inject(s.submit(aimedAt(target, "type", "FinalizerBlock")), func() {
			s.remove(target)
			assert.NotNil(s.T, s.find(target))
		})
		assert.Nil(s.T, s.find(target))
	})
}

func TestAFaultWhoseNamespaceIsThenDeletedNeedsNoUndo(t *testing.T) {
	s := newSite(t)
	drifted := s.submit(drift(s.settings("settings", ""), "mode")).crash()
	deleted := s.submit(harness.Fields{"type": "SecretDeletion", "name": s.credentials("login", "").Name}).crash()
	s.Kubectl("delete", "namespace", s.shop)
	s.sweep()
	s.assertNoRecord()
	assert.EqualValues(t, "Done", drifted.result().Cleanup)
	assert.EqualValues(t, "Done", deleted.result().Cleanup)
}
