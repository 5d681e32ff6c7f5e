package harness

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/snapback-chaos/snapback/test/sampleoperator/shop"
)

// Shop creates a Shop for the shared operator and waits until it is Ready. It returns the name, which is
// also that of the Shop's namespace.
func (c *Cluster) Shop(spec shop.Spec) string {
	c.T.Helper()
	require.NotContains(c.T, []shop.Misbehaviour{shop.OperatorRestarted, shop.OperatorCrashLoop}, spec.Misbehaviour,
		"this would crash the shared operator: use PrivateOperator")
	return c.createShop(spec, nil)
}

func (c *Cluster) createShop(spec shop.Spec, labels map[string]string) string {
	c.T.Helper()
	name := c.Name()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&shop.Shop{
		APIVersion: shop.GroupVersion.String(), Kind: "Shop",
		Name: name, Labels: labels,
		Spec: spec,
	})
	require.NoError(c.T, err)
	shops := c.Dynamic.Resource(shop.Resource)
	_, err = shops.Create(c.Ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
	require.NoError(c.T, err)

	// A namespace that came back without its owner would outlive the Shop, and one that is stuck would stay so.
	c.DeleteLater(c.Client.CoreV1().Namespaces().Delete, name)
	c.T.Cleanup(func() {
		release := []byte(`{"metadata":{"finalizers":null}}`)
		_, err := c.Client.CoreV1().ConfigMaps(name).Patch(c.Ctx, "settings", types.MergePatchType, release, metav1.PatchOptions{})
		if !apierrors.IsNotFound(err) {
			assert.NoError(c.T, err)
		}
	})
	c.DeleteLater(func(ctx context.Context, name string, options metav1.DeleteOptions) error {
		return shops.Delete(ctx, name, options)
	}, name)
	c.AwaitShopReady(name)
	return name
}

// GetShop reads a Shop.
func (c *Cluster) GetShop(name string) shop.Shop {
	c.T.Helper()
	object, err := c.Dynamic.Resource(shop.Resource).Get(c.Ctx, name, metav1.GetOptions{})
	require.NoError(c.T, err)
	var s shop.Shop
	require.NoError(c.T, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &s))
	return s
}

// SetShop replaces a Shop's spec. The operator obeys it from its next look on.
func (c *Cluster) SetShop(name string, spec shop.Spec) {
	c.T.Helper()
	value, err := json.Marshal(spec)
	require.NoError(c.T, err)
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/spec","value":%s}]`, value)
	_, err = c.Dynamic.Resource(shop.Resource).Patch(c.Ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{})
	require.NoError(c.T, err)
}

// AwaitShopReady waits until the operator has seen the Shop's spec and calls it Ready.
func (c *Cluster) AwaitShopReady(name string) {
	c.T.Helper()
	c.Eventually(Startup, "shop/"+name+" to be Ready", func() error {
		s := c.GetShop(name)
		if s.Status.ObservedGeneration != s.Generation || !meta.IsStatusConditionTrue(s.Status.Conditions, "Ready") {
			return fmt.Errorf("its status is %+v", s.Status)
		}
		return nil
	})
}
