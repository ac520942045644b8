package session

import (
	"fmt"

	"github.com/spf13/cobra"
)

// Arguments checks how many arguments a verb got, and else shows how to call it.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing. Usage: %s", command.UseLine())
		case len(args) > most:
			return fmt.Errorf("too many arguments: put text with spaces in quotes. Usage: %s", command.UseLine())
		}
		return nil
	}
}
