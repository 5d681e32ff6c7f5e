package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapback-chaos/snapback/internal/manifest"
	"github.com/snapback-chaos/snapback/internal/policy"
	"github.com/snapback-chaos/snapback/internal/report"
	"github.com/snapback-chaos/snapback/internal/suite"
)

func (a *app) validate() *cobra.Command {
	var from files
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check experiments by the webhook's own rules, with no cluster",
		Long: `Check experiments by the webhook's own rules, with no cluster. Each problem is a line that starts with FILE:LINE.
A line on stderr that starts with "note:" names what is ignored, and leaves the file valid.

Rights, overlap and the chart's values take a cluster: "run --dry-run" checks those too.
Exit codes: 0 valid, 1 not valid, 2 no file was given.`,
		RunE: func(_ *cobra.Command, args []string) error {
			all, err := a.load(from, args)
			if len(from.paths) == 0 {
				return err
			}
			if err = errors.Join(err, a.check(all)); err != nil {
				for line := range strings.Lines(err.Error()) {
					fmt.Fprintln(a.Out, report.Line(line))
				}
				return exitCode(suite.ExitNegative)
			}
			_, err = fmt.Fprintln(a.Out, report.Count(len(all), "valid experiment"))
			return err
		},
	}
	from.addFlags(cmd)
	return cmd
}

// check applies the rules that need no cluster.
func (a *app) check(all []manifest.Experiment) error {
	var problems []error
	for _, e := range all {
		for _, violation := range policy.Validate(cmp.Or(e.Namespace, a.jobNamespace), e.Annotations, e.Schedule) {
			problems = append(problems, e.PlaceOf(violation.Field).Errorf("%s", violation))
		}
	}
	return errors.Join(problems...)
}
