package plugin

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/snapback-chaos/snapback/internal/experiment"
	"github.com/snapback-chaos/snapback/internal/experiment/annotations"
	"github.com/snapback-chaos/snapback/internal/experiment/runs"
	"github.com/snapback-chaos/snapback/internal/experiment/suite"
	"github.com/snapback-chaos/snapback/internal/plugin/manifest"
	"github.com/snapback-chaos/snapback/internal/plugin/report"
)

// outputs are the flags that say how runs are weighed and where their report goes.
type outputs struct {
	output, title, expectFile, writeExpect string
	reports                                []string
	// expectation is the word that --expect was given, if any.
	expectation experiment.Expectation

	expected experiment.ExpectFile
	// operatorCommand is repeated in the command that runs a failure again.
	operatorCommand []string
	// replay, unless nil, gives the command that runs a failed trial again.
	replay func(trial string) string
}

func (o *outputs) addFlags(cmd *cobra.Command, format string) {
	others := slices.DeleteFunc(report.Names(), func(name string) bool { return name == format })
	outputFlag(cmd, &o.output, append([]string{format}, others...)...)
	cmd.Flags().StringArrayVar(&o.reports, "report", nil, "also write a report to `FILE`, ending in .html, .xml (JUnit), .md, .json, .yaml or .txt; repeatable")
	cmd.Flags().StringVar(&o.title, "title", "", "the title of the reports")
}

func (o *outputs) addExpectFlag(cmd *cobra.Command) {
	cmd.Flags().Func("expect", "a `FILE` of lines such as 'NAME: Failed', so that only a regression fails; or Restore, Either or Tolerate, for what the operator must do about a fault; or one of each",
		func(text string) error {
			for _, word := range []experiment.Expectation{experiment.Restore, experiment.Either, experiment.Tolerate} {
				if strings.EqualFold(text, string(word)) {
					o.expectation = word
					return nil
				}
			}
			if _, err := os.Stat(text); errors.Is(err, fs.ErrNotExist) && text != "-" {
				return errors.New("it is neither a file nor one of Restore, Either and Tolerate")
			}
			o.expectFile = text
			return nil
		})
	cmd.Flags().StringVar(&o.writeExpect, "write-expect", "", "save this run's failures to `FILE` for --expect, and accept them")
}

// prepare finds what would spoil the report, while no experiment has yet been spent on it.
func (o *outputs) prepare(a *app) error {
	if o.expectation != "" && o.expectation != experiment.Restore {
		return fmt.Errorf("--expect %s applies only to run; here, give a file", o.expectation)
	}
	for _, path := range o.reports {
		if _, err := report.ForFile(path); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return fmt.Errorf("--report: %w", err)
		}
	}
	if o.writeExpect != "" {
		if err := os.MkdirAll(filepath.Dir(o.writeExpect), 0o777); err != nil {
			return fmt.Errorf("--write-expect: %w", err)
		}
	}
	if o.expectFile == "" {
		return nil
	}
	documents, err := manifest.ReadFile(o.expectFile, a.In)
	if err != nil {
		return fmt.Errorf("--expect: %w", err)
	}
	o.expected, err = readExpectations(documents)
	return err
}

// withExpectations gives a series the expect file, so that its Job completes if the plugin passes. A file too long for an
// annotation still decides the exit code.
func (o *outputs) withExpectations(spec experiment.Spec) experiment.Spec {
	if len(o.expected.String()) <= annotations.MaxValueBytes {
		spec.ExpectFile = o.expected
	}
	return spec
}

// write is conclude for a command whose exit code does not depend on the verdicts.
func (o *outputs) write(a *app, all []runs.Run) error {
	_, err := o.conclude(a, all)
	return err
}

// conclude applies the expectations to the runs, with each series as its parts, and writes every report that it can.
func (o *outputs) conclude(a *app, given []runs.Run) ([]runs.Run, error) {
	all := runs.Expand(given)
	var problems []error
	if o.writeExpect != "" {
		written, err := writeExpectations(o.writeExpect, all)
		if applyExpectations(written, all); err == nil {
			a.say("Saved %s in %s. The report counts what is saved there as expected.", experiment.Count(len(written), "failure"), o.writeExpect)
		}
		problems = append(problems, err)
	}
	for _, name := range applyExpectations(o.expected, all) {
		a.say("warning: %s expects a verdict of %q, but no experiment has that name", o.expectFile, name)
	}
	for i, run := range all {
		if o.replay != nil && (run.Outcome == runs.Failed || run.Outcome == runs.Accepted) {
			run.Rerun = o.replay(run.Name)
		}
		all[i] = a.withCommands(run, o.operatorCommand)
	}
	r := report.Report{Title: o.title, Time: time.Now(), Runs: all}
	for _, run := range given {
		if run.Result != nil && run.Result.Series != nil {
			r.Series, r.Wholes = append(r.Series, *run.Result.Series), append(r.Wholes, run)
		}
	}
	written := writeReports(o.reports, r)
	format, err := report.Named(o.output)
	if err == nil {
		r.Color = colored(a.Out)
		err = format.Write(a.Out, r)
	}
	return all, errors.Join(append(problems, written, err)...)
}

// gate writes the reports and gives the runs' exit code. A report that cannot be written spoils a pass, but hides no
// negative verdict from a pipeline that retries whatever could not run.
func (o *outputs) gate(a *app, all []runs.Run) error {
	all, err := o.conclude(a, all)
	code := suite.ExitCode(all)
	if err != nil {
		printError(a.ErrOut, err)
		if code == suite.ExitPassed {
			code = suite.ExitCouldNotRun
		}
	}
	return exitCode(code)
}

// styled reports whether w understands escape sequences.
func styled(w io.Writer) bool { return printers.IsTerminal(w) && os.Getenv("TERM") != "dumb" }

func colored(w io.Writer) bool { return styled(w) && os.Getenv("NO_COLOR") == "" }
