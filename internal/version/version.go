// Package version says which build this is.
package version

// Version is the chart's appVersion in a release build, which sets it with -ldflags -X.
var Version = "dev"
