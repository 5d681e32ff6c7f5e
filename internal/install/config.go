// Package install is what the chart tells the programs about the installation.
package install

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/snapback-chaos/snapback/internal/kube"
)

// Names that the chart and the programs agree on.
const (
	DefaultNamespace           = "odh-chaos-system"
	DefaultExperimentNamespace = "chaos-experiments"
	// ConfigMapName is in the release namespace, with the Config as JSON under ConfigKey.
	ConfigMapName = "snapback-config"
	ConfigKey     = "config.json"
	// SweeperName names the sweeper's CronJob and account, and its RoleBinding in each experiment namespace.
	SweeperName = "snapback-sweeper"
	WebhookName = "snapback-webhook"
)

// Config holds the chart's values that the programs need.
type Config struct {
	// Namespace is the release namespace.
	Namespace            string   `json:"-"`
	ExperimentNamespaces []string `json:"experimentNamespaces"`
	// TargetNamespaces, unless empty, are the only namespaces where faults may land.
	TargetNamespaces []string `json:"targetNamespaces"`
	// Faults are the enabled types.
	Faults []string `json:"faults"`
}

// Load reads the installation's configuration as it is now.
func Load(ctx context.Context, client *kube.Client, namespace string) (Config, error) {
	configMap, err := client.Typed.CoreV1().ConfigMaps(namespace).Get(ctx, ConfigMapName, metav1.GetOptions{})
	if err != nil {
		return Config{}, fmt.Errorf("read Snapback's configuration in %s: %w", namespace, err)
	}
	return FromConfigMap(configMap)
}

// FromConfigMap decodes the configuration.
func FromConfigMap(configMap *corev1.ConfigMap) (Config, error) {
	config := Config{Namespace: configMap.Namespace}
	if err := json.Unmarshal([]byte(configMap.Data[ConfigKey]), &config); err != nil {
		return Config{}, fmt.Errorf("read %s in ConfigMap %s/%s: %w", ConfigKey, configMap.Namespace, configMap.Name, err)
	}
	return config, nil
}
