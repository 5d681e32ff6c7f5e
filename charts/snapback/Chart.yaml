apiVersion: v2
name: snapback
description: Chaos testing for Kubernetes operators. Breaks one thing, gives a verdict, and puts it back.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
home: https://github.com/snapback-chaos/snapback
keywords: [chaos, operators, testing]
annotations:
  artifacthub.io/license: Apache-2.0
