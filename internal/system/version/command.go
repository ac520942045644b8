package version

import (
	"io"

	"github.com/spf13/cobra"
)

// AddTo gives a program the verb version and the flag --version.
func AddTo(root *cobra.Command) {
	line := Line(root.Name())
	root.Version = Number()
	root.SetVersionTemplate(line)
	root.AddCommand(&cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  " + root.DisplayName() + " version",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := io.WriteString(command.OutOrStdout(), line)
			return err
		},
	})
}
