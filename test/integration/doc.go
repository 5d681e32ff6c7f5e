// Package integration runs the injector and the sweeper in the test's own process, against a real API server. Each
// test has an installation of its own, so the tier works with or without the chart.
package integration
