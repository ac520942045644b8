package output

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// Format is kubectl's -o.
type Format struct {
	flags   *genericclioptions.PrintFlags
	printer printers.ResourcePrinter
	// separator goes before the next YAML document.
	separator string
}

// AddFormat gives a command -o, with kubectl's formats and any of its own.
func AddFormat(command *cobra.Command, own ...string) *Format {
	flags := genericclioptions.NewPrintFlags("").WithTypeSetter(session.Scheme())
	// Its flag --template would be taken for the AgentTemplate. -o go-template=... still works.
	flags.TemplatePrinterFlags.TemplateArgument = nil
	flags.AddFlags(command)
	formats := slices.Concat(own, flags.AllowedFormats())
	command.Flag("output").Usage = "Output format. One of: " + strings.Join(formats, ", ")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return &Format{flags: flags}
}

// Name is the format that was asked for, or empty.
func (f *Format) Name() string { return *f.flags.OutputFormat }

// Check refuses an unknown format. Call it before anything is changed or printed.
func (f *Format) Check() (err error) {
	if f.Name() == "yaml" {
		// kubectl's own printer fails on a prompt with a control character, so YAML is made in Print.
		flags := *f.flags
		f.printer, err = flags.WithDefaultOutput("json").ToPrinter()
		return err
	}
	f.printer, err = f.flags.ToPrinter()
	return err
}

// Print writes an object in the format.
func (f *Format) Print(out io.Writer, object runtime.Object) error {
	var buffer bytes.Buffer
	if err := f.printer.PrintObj(object, &buffer); err != nil {
		return err
	}
	text := buffer.String()
	switch {
	case f.Name() == "json":
		text = plaintext.PrintableJSON(text)
	case f.Name() == "yaml":
		document, err := yaml.JSONToYAML([]byte(plaintext.PrintableJSON(text)))
		if err != nil {
			return err
		}
		text, f.separator = f.separator+string(document), "---\n"
	case TerminalOf(out).Width > 0:
		// A template prints an agent's text as it is, which only a program may get.
		text = plaintext.Printable(text)
	}
	_, err := io.WriteString(out, text)
	return err
}

// PrintRuns writes runs as one list.
func (f *Format) PrintRuns(out io.Writer, runs []*v1.AgentRun) error {
	list := &v1.AgentRunList{Items: []v1.AgentRun{}}
	for _, run := range runs {
		if f.Name() == "name" {
			if err := f.Print(out, run); err != nil {
				return err
			}
			continue
		}
		run.SetGroupVersionKind(v1.RunKind)
		list.Items = append(list.Items, *run)
	}
	if f.Name() == "name" {
		return nil
	}
	return f.Print(out, list)
}

// Report says what was done to an object, or prints it if a format was asked for.
func (f *Format) Report(out io.Writer, object runtime.Object, done string) error {
	if f.Name() != "" {
		return f.Print(out, object)
	}
	return printers.NewTypeSetter(session.Scheme()).ToPrinter(&printers.NamePrinter{Operation: done}).PrintObj(object, out)
}

// Note tells a person something beside the output. Its arguments may quote an agent.
func Note(errOut io.Writer, format string, args ...any) {
	// Nothing can be done about a broken standard error.
	_, _ = fmt.Fprintln(errOut, plaintext.Printable(fmt.Sprintf(format, args...)))
}
